"""Committing appends, alone or many at once, and telling the streams' readers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from psycopg import postgres

from threads.streams import content
from threads.streams.tails import News, integers, tails
from vendostore.contract import wire
from vendostore.contract.errors import (
    ContentTypeMismatch,
    Forbidden,
    SeqConflict,
    StreamClosed,
    invalid,
)
from vendostore.contract.stream_values import Append, Appended, check_append, media_type, offset_of
from vendostore.core.conf import conf
from vendostore.core.db import on_commit, rows, shard_of
from vendostore.core.db.arrays import Array, of_bytes
from vendostore.core.http.lending import LentConnection

_NAMES = ("shards", "data", "appends", "process", "max_bytes", "max_producers")
_ALONE = f"SELECT * FROM vendostore_append_chunks({', '.join(f'%({name})b' for name in _NAMES)}, true)"
_SHARED = "SELECT * FROM vendostore_append_chunks($1, $2, $3, $4, $5, $6, false)"
_BYTES = postgres.types["bytea"].oid


class Checked(NamedTuple):
    """An append that its caller may make, with its data as it is stored."""

    subject: str
    name: str
    append: Append


class Outcome(NamedTuple):
    kind: str
    stream_key: int
    generation: int
    size: int
    closed: bool
    is_followed_elsewhere: bool
    epoch: int | None
    producer_seq: int | None


def check(subject: str, name: str, append: Append) -> Checked:
    data, content_type, *rest = append = check_append(append)
    if content_type:
        if not (data := content.to_stored(data, content_type)):
            raise invalid("data", "must hold at least one item")
        append = Append(data, media_type(content_type), *rest)  # type: ignore[arg-type]
    return Checked(subject, name, append)


def commit_alone(checked: Checked) -> Outcome:
    """It waits for a stream that another transaction holds, and joins the caller's own."""
    values = dict(zip(_NAMES, _values([checked]), strict=True))
    outcome = Outcome._make(rows(_ALONE, values, binary=True)[0])
    on_commit(lambda: _announce(checked, outcome))
    return outcome


async def commit_shared(connection: LentConnection, batch: Sequence[Checked]) -> list[Outcome]:
    """It waits for no stream. An append whose outcome is "locked" must be committed alone."""
    outcomes = list(map(Outcome._make, await connection.rows(_SHARED, _values(batch))))
    for checked, outcome in zip(batch, outcomes, strict=True):
        _announce(checked, outcome)
    return outcomes


def result(append: Append, outcome: Outcome) -> Appended:
    """Raises a refusal."""
    kind, producer = outcome.kind, append.producer
    if kind == "absent":
        raise content.no_such_stream()
    offset = offset_of(outcome.generation, outcome.size)
    if kind in ("added", "repeated"):
        return Appended(offset, outcome.closed, kind == "added" and bool(append.data), outcome.producer_seq)
    if kind == "closed":
        raise StreamClosed("The stream is closed, and takes no more.", offset=offset)
    if kind == "other_type":
        raise ContentTypeMismatch(f"The stream's content type is not {append.content_type}.")
    if kind == "old_seq":
        raise SeqConflict("seq must sort after the last one that the stream was given.")
    if kind == "full":
        conf().enforce("max_stream_bytes", math.inf, "stream", "Go on in a new stream.")
    if kind == "crowded":
        conf().enforce("max_stream_producers", math.inf, "producer", "Use an id again, with a new epoch.")
    if kind == "fenced":
        raise Forbidden("A later epoch of this producer has taken over.", epoch=outcome.epoch)
    if kind == "late_start":
        raise invalid("producer.seq", "must be 0 at the start of an epoch")
    assert kind == "gap" and producer
    expected = 0 if outcome.producer_seq is None else outcome.producer_seq + 1
    message = f"The producer's next append must have seq {expected}."
    raise SeqConflict(message, expected_seq=expected, received_seq=producer.seq)


def _values(batch: Sequence[Checked]) -> list[Array]:
    return [
        integers([shard_of(each.subject) for each in batch]),
        of_bytes(_BYTES, [each.append.data for each in batch]),
        Array(wire.dumps(list(map(_described, batch)))),
        *(
            Array(each.to_bytes(8))
            for each in (tails.process, conf().max_stream_bytes, conf().max_stream_producers)
        ),
    ]


def _announce(checked: Checked, outcome: Outcome) -> None:
    if outcome.kind == "added":
        key, news = (
            (shard_of(checked.subject), outcome.stream_key),
            News(outcome.size, outcome.closed, checked.append.data),
        )
        tails.announce(key, news, elsewhere=outcome.is_followed_elsewhere)


def _described(checked: Checked) -> dict[str, object]:
    subject, name, (_, content_type, close, producer, seq) = checked
    fields: dict[str, object] = {"subject": subject, "name": name, "media_type": content_type, "close": close}
    if seq:
        fields["seq"] = seq
    if producer:
        fields["producer"], fields["epoch"], fields["producer_seq"] = producer
    return fields
