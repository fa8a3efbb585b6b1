"""Streams, their chunks and their producers in an export. Offsets stay good in the imported copy."""

import base64
from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import F

from threads.streams import content
from threads.streams.models import Stream, StreamChunk, StreamProducer
from threads.streams.store import NAMED
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import AlreadyExists, invalid
from vendostore.contract.fields import check_bool, check_int, check_text
from vendostore.contract.stream_values import (
    check_content_type,
    check_label,
    check_lifetime,
    check_stream_name,
)
from vendostore.core.transfer.exporting import each_row, live
from vendostore.core.transfer.file_format import Write, check_fields, check_time
from vendostore.core.transfer.loading import Loading, Queued, Table

_FIELDS = (
    *("name", "content_type", "generation", "closed", "closed_by", "last_seq"),
    *("ttl_seconds", "created_at", "expires_at"),
)
_EXPORT_STREAMS = f"SELECT {', '.join(_FIELDS)} FROM vendostore_streams s WHERE {live('s')} ORDER BY s.id"
_EXPORT_CHUNKS = f"""SELECT s.name AS stream, c.reaches, c.data
FROM vendostore_streams s JOIN vendostore_stream_chunks c ON c.shard = s.shard AND c.stream_id = s.id
WHERE {live("s")} ORDER BY s.id, c.reaches"""
_EXPORT_PRODUCERS = f"""SELECT s.name AS stream, p.name AS id, p.epoch, p.seq
FROM vendostore_streams s JOIN vendostore_stream_producers p ON p.shard = s.shard AND p.stream_id = s.id
WHERE {live("s")} ORDER BY s.id, p.id"""
_PARENT = f"SELECT id, content_type FROM vendostore_streams WHERE {NAMED}"


def export(subject: str, write: Write) -> None:
    def write_chunk(row: JsonObject) -> None:
        write("stream_chunk", {**row, "data": base64.b64encode(row["data"]).decode()})

    each_row(_EXPORT_STREAMS, subject, partial(write, "stream"))
    each_row(_EXPORT_CHUNKS, subject, write_chunk)
    each_row(_EXPORT_PRODUCERS, subject, partial(write, "stream_producer"))


def _load_stream(loading: Loading, record: JsonObject) -> None:
    check_fields(record, _FIELDS)
    check_lifetime(ttl_seconds := record["ttl_seconds"], None)
    is_kept = ttl_seconds is None and record["expires_at"] is None
    row = {
        "subject": loading.subject,
        "name": check_stream_name(record["name"]),
        "content_type": check_content_type(record["content_type"]),
        "generation": check_int(record["generation"], "generation"),
        "closed": check_bool(record["closed"], "closed"),
        **{
            key: None if record[key] is None else check_label(record[key], key)
            for key in ("closed_by", "last_seq")
        },
        "ttl_seconds": ttl_seconds,
        "created_at": check_time(record, "created_at"),
        "expires_at": None if is_kept else check_time(record, "expires_at"),
    }
    loading.insert(_STREAMS, row)


def _load_chunk(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("stream", "reaches", "data"))
    key, content_type = _parent(loading, record)
    try:
        data = base64.b64decode(check_text(record["data"], "data"), validate=True)
    except ValueError:
        raise invalid("data", "must be base64") from None
    content.check_stored(data, content_type)
    row = {"stream_id": key, "reaches": check_int(record["reaches"], "reaches"), "data": f"\\x{data.hex()}"}
    loading.insert(_CHUNKS, row, len(data))


def _load_producer(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("stream", "id", "epoch", "seq"))
    row = {
        "stream_id": _parent(loading, record)[0],
        "name": check_label(record["id"], "id"),
        **{key: check_int(record[key], key) for key in ("epoch", "seq")},
    }
    loading.insert(_PRODUCERS, row)


def _parent(loading: Loading, record: JsonObject) -> tuple[Any, ...]:
    return loading.parent(_PARENT, record["stream"], "stream")


def _extend(loading: Loading, batch: Sequence[Queued]) -> None:
    """A batch is of one stream: looking up the next one ends it."""
    stream = Stream.objects.filter(shard=loading.shard, pk=batch[0].row["stream_id"])
    size = stream.get().size
    for line, row, length in batch:
        if row["reaches"] != (size := size + length):
            loading.line = line
            if row["reaches"] == size - length > 0:
                raise AlreadyExists(_CHUNKS.conflict.format_map(row))
            raise invalid("reaches", f"must be {size}, the length of the stream's chunks so far")
    stream.update(size=size)


def _count_producers(loading: Loading, batch: Sequence[Queued], keys: Sequence[int]) -> None:
    stream = Stream.objects.filter(shard=loading.shard, pk=batch[0].row["stream_id"])
    stream.update(producer_count=F("producer_count") + len(keys))


_STREAMS = Table(model=Stream, identity=("name",), conflict="there is already a stream called {name!r}.")
_CHUNKS = Table(
    model=StreamChunk,
    identity=("stream_id", "reaches"),
    conflict="the stream already has a chunk that reaches {reaches}.",
    before=_extend,
)
_PRODUCERS = Table(
    model=StreamProducer,
    identity=("stream_id", "name"),
    conflict="the stream already has the producer {name!r}.",
    after=_count_producers,
)

loaders = {"stream": _load_stream, "stream_chunk": _load_chunk, "stream_producer": _load_producer}
