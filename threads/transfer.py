"""Threads, messages, receipts and paused runs in an export."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Greatest, Now

from threads import batches, thread_fields
from threads.checkpoints import transfer as checkpoints
from threads.models import Message, Receipt, Run, Thread, ThreadOwner
from threads.runs import encode_run
from threads.streams import transfer as streams
from threads.streams.models import Stream
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import AlreadyExists, invalid
from vendostore.contract.fields import check_id, check_int, check_name, check_object, check_text
from vendostore.contract.values import UNSET
from vendostore.core.db import rows
from vendostore.core.transfer.exporting import each_row, live
from vendostore.core.transfer.file_format import (
    Transfer,
    Write,
    check_fields,
    check_hex,
    check_time,
    history,
    lifetime,
    revision_floor,
)
from vendostore.core.transfer.loading import Loading, Queued, Table

_THREAD_FIELDS = (
    *("title", "metadata", "state", "revision", "next_seq"),
    *("ttl_seconds", "created_at", "updated_at", "expires_at"),
)
_EXPORT_THREADS = f"""SELECT public_id AS id, {", ".join(_THREAD_FIELDS)}, revision_floor
FROM vendostore_threads t WHERE {live("t")} ORDER BY t.id"""
_EXPORT_MESSAGES = f"""SELECT t.public_id AS thread, m.public_id AS id, m.seq, m.revision, m.created_at,
    m.body AS message
FROM vendostore_threads t JOIN vendostore_messages m ON m.shard = t.shard AND m.thread_id = t.id
WHERE {live("t")} ORDER BY t.id, m.seq"""
_EXPORT_RECEIPTS = f"""SELECT t.public_id AS thread, r.key, r.digest, r.batch_id, r.first_seq
FROM vendostore_threads t JOIN vendostore_receipts r ON r.shard = t.shard AND r.thread_id = t.id
WHERE {live("t")} ORDER BY t.id, r.first_seq"""
_EXPORT_RUNS = f"""SELECT t.public_id AS thread, r.kind, string_to_array(r.waits_for, '/') AS waits_for,
    r.paused_at, r.state
FROM vendostore_threads t JOIN vendostore_runs r ON r.shard = t.shard AND r.thread_id = t.id
WHERE {live("t")} ORDER BY t.id"""
_PARENT = """SELECT id, next_seq FROM vendostore_threads
WHERE shard = %(shard)s AND public_id = %(name)s AND subject || '' = %(subject)s"""
_FREE_ID = "SELECT vendostore_remove_expired_thread(%(shard)s, %(public_id)s)"
_TAKE_IDS = """INSERT INTO vendostore_thread_owners (public_id, shard)
SELECT unnest(%(ids)s::text[]), %(shard)s ON CONFLICT DO NOTHING RETURNING public_id"""
_TAKEN = "the thread id {public_id!r} is taken, by an earlier line or by another subject."


def _export(subject: str, write: Write) -> None:
    each_row(_EXPORT_THREADS, subject, partial(write, "thread"), "metadata", "state")
    each_row(_EXPORT_MESSAGES, subject, partial(write, "message"), "message")
    each_row(_EXPORT_RECEIPTS, subject, partial(write, "receipt"))
    each_row(_EXPORT_RUNS, subject, partial(write, "run"), "state")
    checkpoints.export(subject, write)
    streams.export(subject, write)


def _owned(subject: str) -> QuerySet[Any]:
    threads, named = (model.objects.live().of(subject).values("pk") for model in (Thread, Stream))
    return threads.union(named, all=True)


def _load_thread(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("id", *_THREAD_FIELDS), ("revision_floor",))
    title, metadata = check_text(record["title"], "title"), check_object(record["metadata"], "metadata")
    row = {
        "subject": loading.subject,
        "public_id": check_id(record["id"], "id"),
        "next_seq": check_int(record["next_seq"], "next_seq"),
        "updated_at": check_time(record, "updated_at"),
        **thread_fields.columns(title, metadata, record["state"], UNSET),
        **history(record),
        **lifetime(record),
        **revision_floor(record),
    }
    loading.insert(_THREADS, row)


def _load_message(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("thread", "id", "seq", "revision", "created_at", "message"))
    row = {
        "body": batches.encode_message(record["message"], "message"),
        "public_id": batches.row_id(record["message"], check_id(record["id"], "id")),
        **_place(loading, record, "seq"),
        **history(record),
    }
    loading.insert(_MESSAGES, row)


def _load_receipt(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("thread", "key", "digest", "batch_id", "first_seq"))
    row = {
        "key": check_name(record["key"], "key"),
        "digest": check_hex(record, "digest", 32),
        "batch_id": check_hex(record, "batch_id", 24),
        **_place(loading, record, "first_seq"),
    }
    loading.insert(_RECEIPTS, row)


def _load_run(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("thread", "kind", "waits_for", "paused_at", "state"))
    row = {
        "thread_id": loading.parent(_PARENT, record["thread"], "thread")[0],
        "subject": loading.subject,
        "thread_name": record["thread"],
        "paused_at": check_time(record, "paused_at"),
        **encode_run(record["kind"], record["state"], record["waits_for"]),
    }
    loading.insert(_RUNS, row)


def _place(loading: Loading, record: JsonObject, field: str) -> dict[str, int]:
    key, next_seq = loading.parent(_PARENT, record["thread"], "thread")
    if check_int(record[field], field) >= next_seq:
        # A later append would land on this position, and fail for ever.
        raise invalid(field, f"must be less than its thread's next_seq, {next_seq}")
    return {"thread_id": key, field: record[field]}


def _take_ids(loading: Loading, batch: Sequence[Queued]) -> None:
    ids = [each.row["public_id"] for each in batch]
    for holder in ThreadOwner.objects.filter(public_id__in=ids).values("shard", "public_id"):
        rows(_FREE_ID, holder)
    taken = {public_id for (public_id,) in rows(_TAKE_IDS, {"ids": ids, "shard": loading.shard})}
    for line, row, _ in batch:
        if row["public_id"] not in taken:
            loading.line = line
            raise AlreadyExists(_TAKEN.format_map(row))


def _reset_followers(loading: Loading, batch: Sequence[Queued], keys: Sequence[int]) -> None:
    """They may have seen writes that came after the export."""
    Thread.objects.filter(shard=loading.shard, pk__in=keys).update(changes_since=Now())


def _count_messages(loading: Loading, batch: Sequence[Queued], keys: Sequence[int]) -> None:
    """A batch is of one thread: looking up the next one ends it."""
    thread = Thread.objects.filter(shard=loading.shard, pk=batch[0].row["thread_id"])
    top = Greatest("top_revision", max(each.row["revision"] for each in batch))
    thread.update(top_revision=top, message_count=F("message_count") + len(batch))


_THREADS = Table(
    model=Thread,
    identity=("public_id",),
    conflict=_TAKEN,
    before=_take_ids,
    after=_reset_followers,
)
_MESSAGES = Table(
    model=Message,
    identity=("thread_id", "public_id", "seq"),
    conflict="the thread already has a message with the id {public_id!r} or at seq {seq}.",
    after=_count_messages,
)
_RECEIPTS = Table(
    model=Receipt, identity=("thread_id", "key"), conflict="the thread already has a receipt for {key!r}."
)
_RUNS = Table(model=Run, identity=("thread_id",), conflict="the thread already has a paused run.")

transfer = Transfer(
    export=_export,
    loaders={
        "thread": _load_thread,
        "message": _load_message,
        "receipt": _load_receipt,
        "run": _load_run,
        **checkpoints.loaders,
        **streams.loaders,
    },
    owned=_owned,
)
