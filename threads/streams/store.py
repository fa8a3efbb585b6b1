"""The only door to a subject's streams."""

import functools
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from threads.streams import appends, content
from threads.streams.content import Place
from threads.streams.following import Follower, Page
from threads.streams.tails import News, tails
from vendostore.contract.errors import AlreadyExists, NotFound, invalid
from vendostore.contract.limits import KIB
from vendostore.contract.store import Scope
from vendostore.contract.stream_values import (
    JSON,
    START,
    Append,
    Appended,
    Chunk,
    Stream,
    check_content_type,
    check_lifetime,
    check_stream_name,
    is_json,
    media_type,
    offset_of,
)
from vendostore.contract.stream_writers import StreamWriter
from vendostore.contract.streams import Feed, Streams
from vendostore.contract.twins import executor
from vendostore.core.auth.principals import Store, operation
from vendostore.core.conf import conf
from vendostore.core.db import borrowing, connection, in_transaction, on_commit, release, rows
from vendostore.core.http.payloads import payload_rows

# A read ends with the append that fills this.
_PAGE_BYTES = 128 * KIB

NAMED = "shard = %(shard)s AND subject = %(subject)s AND name = %(name)s"
_LIVE = "(expires_at IS NULL OR expires_at > statement_timestamp())"
_CREATE = """SELECT * FROM vendostore_create_stream(
    %(shard)s, %(subject)s, %(name)s, %(content_type)s, %(ttl_seconds)s, %(expires_at)s, %(closed)s,
    %(data)b)"""
_GET = f"""SELECT content_type, generation, size, closed, ttl_seconds, expires_at FROM vendostore_streams
WHERE {NAMED} AND {_LIVE}"""
_READ = f"""SELECT * FROM vendostore_read_stream(
    %(shard)s, %(subject)s, %(name)s, %(position)s, {_PAGE_BYTES}, %(renews)s)"""
_RENEW = "SELECT vendostore_renew_stream(%(shard)s, %(key)s, NULL)"
_DELETE = f"""DELETE FROM vendostore_streams WHERE {NAMED} AND {_LIVE}
RETURNING shard, id, followed_until > statement_timestamp()"""


class StreamStore(Store, Streams):
    def reach(self, name: str, scope: Scope) -> dict[str, Any]:
        """Every use of a stream passes here. It gives the values that find the stream's row."""
        self.principal.require(scope, stream=name)
        return {**self.owner, "name": check_stream_name(name)}

    def create(
        self,
        name: str,
        *,
        content_type: str = JSON,
        ttl_seconds: int | None = None,
        expires_at: datetime | None = None,
    ) -> Stream:
        return self.ensure(name, content_type, ttl_seconds, expires_at)[0]

    @operation("write", on="stream")
    def ensure(
        self,
        name: str,
        content_type: str,
        ttl_seconds: int | None,
        expires_at: datetime | None,
        data: bytes = b"",
        closed: bool = False,
    ) -> tuple[Stream, bool]:
        """As `create`, and whether the stream is new. Only a new one takes `data`."""
        named = self.reach(name, "write")
        check_lifetime(ttl_seconds, expires_at)
        content_type = check_content_type(content_type)
        data = content.to_stored(data, content_type)
        conf().enforce("max_stream_bytes", len(data), "stream")
        settings = {"ttl_seconds": ttl_seconds, "expires_at": expires_at, "closed": closed}
        params = {**named, **settings, "content_type": content_type, "data": data}
        created, *row = rows(_CREATE, params, binary=True)[0]
        stream = _stream(name, row)
        differing = [field for field, value in settings.items() if getattr(stream, field) != value]
        if media_type(stream.content_type) != media_type(content_type):
            differing.append("content_type")
        if differing and not created:
            message = f"A stream of this name exists, and differs in: {', '.join(differing)}."
            raise AlreadyExists(message, fields=differing)
        return stream, created

    @operation("read", on="stream")
    def get(self, name: str) -> Stream | None:
        found = rows(_GET, self.reach(name, "read"), binary=True)
        return _stream(name, found[0]) if found else None

    def read(self, name: str, offset: str = START) -> Chunk:
        return self._read_page(name, content.read_offset(offset)).chunk()

    def feed(self, name: str, offset: str) -> Feed:
        self.reach(name, "read")
        return Follower(functools.partial(self._read_page, name), content.read_offset(offset))

    def writer(
        self, name: str, *, content_type: str = JSON, ttl_seconds: int | None = None, exclusive: bool = True
    ) -> StreamWriter:
        if in_transaction() and self._has_uncommitted_change(name):
            raise RuntimeError(
                "This transaction has changed the stream, and a writer would wait for it for ever. "
                "Commit first, or leave the stream to the writer."
            )
        return super().writer(name, content_type=content_type, ttl_seconds=ttl_seconds, exclusive=exclusive)

    def _has_uncommitted_change(self, name: str) -> bool:
        """Streams only move on, so another connection's view between two equal ones of ours must match."""
        look = functools.partial(borrowing(rows), _GET, self.reach(name, "write"))
        before, committed = look(), executor("plain").submit(look).result()
        return before != committed and before == look()

    @operation("write", on="stream")
    def delete(self, name: str) -> None:
        if not (found := rows(_DELETE, self.reach(name, "write"))):
            raise content.no_such_stream()
        shard, key, is_followed = found[0]
        on_commit(lambda: tails.announce((shard, key), News(None), elsewhere=is_followed))

    @operation("write", on="stream")
    def write(self, name: str, append: Append) -> Appended:
        checked = self.check_write(name, append)
        return appends.result(checked.append, appends.commit_alone(checked))

    def check_write(self, name: str, append: Append) -> appends.Checked:
        """The part of `write` that needs no database, for an append that will share a commit."""
        return appends.check(self.reach(name, "write")["subject"], name, append)

    @operation("read", on="stream")
    def _read_page(self, name: str, place: Place) -> Page:
        named = self.reach(name, "read")
        # Renewing locks the row, and the caller's transaction would keep writers waiting for that lock.
        renews = not connection().in_atomic_block
        if not (
            found := payload_rows(_READ, {**named, "position": place.position, "renews": renews}, "data")
        ):
            raise content.no_such_stream()
        # A reader that goes on to wait inside a host's request would keep the connection.
        release()
        page = Page._make([(named["shard"], found[0][0]), *found[0][1:]])
        if page.ttl_seconds and not renews:
            on_commit(lambda: borrowing(rows)(_RENEW, {**named, "key": page.key[1]}))
        if place.generation not in (None, page.generation):
            gone = NotFound("The offset is of a stream that is gone. This one has only its name.")
            gone.http_status = 410
            raise gone
        if place.position is None:
            return page
        skipped = len(page.data) - (page.reaches - place.position)
        if place.position > page.size or (skipped and is_json(page.content_type)):
            raise invalid("offset", "is not one that this stream gave")
        return page._replace(data=page.data[skipped:])


def _stream(name: str, row: Sequence[Any]) -> Stream:
    content_type, generation, size, closed, ttl_seconds, expires_at = row
    return Stream(
        name=name,
        content_type=content_type,
        offset=offset_of(generation, size),
        closed=closed,
        ttl_seconds=ttl_seconds,
        expires_at=expires_at if ttl_seconds is None else None,
    )
