"""Reading part of a transcript, whole or a page at a time, with the messages still as JSON text."""

import json
from collections.abc import Iterator
from json.encoder import encode_basestring
from typing import Any, NamedTuple, Self

from threads.turns import last_cut
from vendostore.contract import codec, wire
from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import MAX_INTEGER, check_bool, check_id, check_int
from vendostore.contract.threads import StoredMessage
from vendostore.core.conf import conf
from vendostore.core.db import rows, shard_of
from vendostore.core.http.lanes import make_room
from vendostore.core.http.payloads import room_left

# id, seq, revision, the message as JSON, and when it was made. In a page the last two are encoded already.
MessageRow = tuple[Any, ...]

_READ = """FROM vendostore_read_messages(%(shard)s, %(subject)s, %(thread_id)s,
    %(after)s, %(through)s, %(last)s, %(limit)s, %(max_bytes)s, %(room)s)"""
_ENCODED = """public_id, seq, revision, textsend(body),
    textsend(to_char(timezone('UTC', created_at), 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))"""


class Window(NamedTuple):
    """The `last` few of the messages with `after` < seq <= `through`."""

    subject: str
    thread_id: str
    after: int
    through: int = MAX_INTEGER
    last: int | None = None
    whole_turns: bool = False

    @classmethod
    def checked(
        cls,
        subject: str,
        thread_id: object,
        last: object,
        after_seq: object,
        before_seq: object,
        whole_turns: object,
    ) -> Self:
        return cls(
            subject,
            check_id(thread_id, "thread_id"),
            after=-1 if after_seq is None else check_int(after_seq, "after_seq", -1),
            through=MAX_INTEGER if before_seq is None else check_int(before_seq, "before_seq") - 1,
            last=None if last is None else check_int(last, "last"),
            whole_turns=check_bool(whole_turns, "whole_turns"),
        )

    def read(self) -> tuple[list[MessageRow], list[JsonObject]]:
        """Every row, and beside each its decoded message."""
        found = self._fetch(limit=None)
        messages = codec.decode_all([row[3] for row in found])
        if self.whole_turns:
            cut = last_cut(zip((row[1] for row in found), messages, strict=True))
            dropped = sum(row[1] <= cut for row in found)
            return found[dropped:], messages[dropped:]
        return found, messages

    def read_messages(self) -> list[JsonObject]:
        if self.whole_turns:
            return self.read()[1]
        return codec.decode_all([row[0] for row in self._fetch(None, "body")])

    def read_page(self, limit: int, columns: str = _ENCODED) -> tuple[list[MessageRow], Self | None]:
        """The first rows, and the window that holds the rest. Later writes do not widen it."""
        # As bytes: decoded, a message with an emoji would take four times its size.
        found = self._fetch(limit, columns)
        rest = None
        if found and found[-1][0] is None:
            through = found.pop()[1]
            rest = type(self)(self.subject, self.thread_id, after=found[-1][1], through=through)
        if not self.whole_turns:
            return found, rest
        cut = last_cut(_decoded(found, rest))
        if rest and cut >= rest.after:
            return rest._replace(after=cut).read_page(limit)
        return [row for row in found if row[1] > cut], rest

    def _fetch(self, limit: int | None, columns: str = "*") -> list[MessageRow]:
        params = {
            **self._asdict(),
            "shard": shard_of(self.subject),
            "limit": limit,
            "max_bytes": limit and conf().max_page_bytes,
        }
        # The function measures as it reads. `payload_rows` would add a tenth to every turn.
        sql, room = f"SELECT {columns} {_READ}", room_left()
        found = rows(sql, {**params, "room": room}, binary=True)
        if room and found and not any(found[-1]):
            make_room()
            return rows(sql, {**params, "room": None}, binary=True)
        return found


def stored_message(row: MessageRow, message: JsonObject | None = None) -> StoredMessage:
    """`message` is the row's own, if that has been decoded already."""
    id, seq, revision, body, created_at = row
    message = codec.decode(body) if message is None else message
    return StoredMessage(id=id, seq=seq, revision=revision, message=message, created_at=created_at)


def encode_page(found: list[MessageRow], next_cursor: str | None) -> wire.Encoded[Any]:
    items = b",".join(
        b'{"id":%b,"seq":%d,"revision":%d,"message":%b,"created_at":"%b"}'
        % (encode_basestring(id).encode(), seq, revision, body, created_at)
        for id, seq, revision, body, created_at in found
    )
    items = b'{"items":[%b],"next_cursor":%b}' % (items, json.dumps(next_cursor).encode())
    return wire.Encoded(items)


def _decoded(found: list[MessageRow], rest: Window | None) -> Iterator[tuple[int, JsonObject]]:
    while True:
        yield from ((row[1], codec.decode(row[3].decode())) for row in found)
        if rest is None:
            return
        found, rest = rest.read_page(conf().max_page_items)
