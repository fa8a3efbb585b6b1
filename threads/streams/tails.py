"""The ends of the streams that this process's readers wait at.

An append in this process hands its data straight to them. For the others, the hub reads what is new once,
however many readers there are. It also keeps the streams alive, many in one statement.
"""

import itertools
import secrets
import struct
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from psycopg import postgres

from vendostore.contract.forks import PerProcess
from vendostore.contract.limits import KIB
from vendostore.core.db import rows
from vendostore.core.db.arrays import Array, of_bytes
from vendostore.core.waiting.hub import hub

# A reader that is further behind than this reads from the database.
INBOX_BYTES = 16 * KIB

# A mark lasts for at least 30 seconds.
_RENEW_SECONDS = 25.0
# The rows stay locked until the statement ends.
_RENEWED_TOGETHER = 200
_RENEW = """SELECT vendostore_renew_stream(shard, key, %(process)s)
FROM unnest(%(shards)b::bigint[], %(keys)b::bigint[]) WITH ORDINALITY AS due (shard, key, place)
ORDER BY place"""
_CHANGED = "SELECT * FROM vendostore_changed_streams(%(shards)b, %(keys)b, %(sizes)b, %(max_bytes)s)"

_BIGINT = postgres.types["int8"].oid
# Whatever the probe finds is news.
_versions = itertools.count()
_pack = struct.Struct(">q").pack

# A stream's shard, and its row's key.
Key = tuple[int, int]


class News(NamedTuple):
    # None if the stream is gone.
    size: int | None
    closed: bool = False
    # The last bytes before `size`.
    data: bytes | None = None


class Tail:
    """What is known of one stream. Change it only under `tails.lock`."""

    def __init__(self, key: Key, size: int, ttl_seconds: int | None) -> None:
        self.key, self.size = key, size
        self.closed = self.is_gone = False
        # When the hub next renews the stream's TTL and our mark on it.
        self.renew_at = 0.0
        self.renew_seconds = min(_RENEW_SECONDS, ttl_seconds / 4) if ttl_seconds else _RENEW_SECONDS
        self.readers: set[Callable[[News], None]] = set()
        self.listener = hub.listen(_group(key), _probe, self, self.hear)

    def hear(self, news: News) -> None:
        with tails.lock:
            if news.size is None:
                self.is_gone = True
            elif (news.size, news.closed) > (self.size, self.closed):
                self.size, self.closed = news.size, news.closed
            else:
                return
            for reader in tuple(self.readers):
                reader(news)


class Tails(PerProcess):
    def _start_afresh(self) -> None:
        self.lock = threading.RLock()
        # Our mark on the streams that we follow. 0 stands for several processes.
        self.process = secrets.randbits(62) + 1
        self._tails: dict[Key, Tail] = {}

    def join(self, key: Key, size: int, ttl_seconds: int | None, reader: Callable[[News], None]) -> Tail:
        """`reader` is called under the lock, from any thread, and must not block."""
        with self.lock:
            tail = self._tails[key] = self._tails.get(key) or Tail(key, size, ttl_seconds)
            tail.readers.add(reader)
            return tail

    def leave(self, tail: Tail, reader: Callable[[News], None]) -> None:
        with self.lock:
            tail.readers.discard(reader)
            if not tail.readers and self._tails.get(tail.key) is tail:
                del self._tails[tail.key]
                hub.forget(tail.listener)

    def announce(self, key: Key, news: News, *, elsewhere: bool) -> None:
        """Call it after the commit. It never blocks or fails."""
        if tail := self._tails.get(key):
            tail.hear(news)
        if elsewhere:
            hub.nudge([_group(key)])


tails = Tails()


def _group(key: Key) -> str:
    return "stream.{}.{}".format(*key)


def _probe(known: Mapping[Tail, int | None]) -> dict[Tail, tuple[int, News]]:
    """It goes by each tail's own size, which local appends move on without the hub."""
    asked = [tail for tail in known if not (tail.closed or tail.is_gone)]
    # First, so that an append either comes before the read below or finds our mark.
    _renew(asked)
    params = {
        **_keys(asked),
        "sizes": integers([tail.size for tail in asked]),
        "max_bytes": INBOX_BYTES,
    }
    return {
        asked[place - 1]: (next(_versions), News(size, bool(closed), data))
        for place, size, closed, data in (rows(_CHANGED, params, binary=True) if asked else ())
    }


def _renew(followed: list[Tail]) -> None:
    """One that a writer holds just now stays due."""
    now = time.monotonic()
    due = [tail for tail in followed if tail.renew_at <= now]
    for start in range(0, len(due), _RENEWED_TOGETHER):
        some = due[start : start + _RENEWED_TOGETHER]
        renewed = rows(_RENEW, {**_keys(some), "process": tails.process})
        for tail, (is_renewed,) in zip(some, renewed, strict=True):
            if is_renewed:
                tail.renew_at = now + tail.renew_seconds


def _keys(some: list[Tail]) -> dict[str, Array]:
    return {
        "shards": integers([tail.key[0] for tail in some]),
        "keys": integers([tail.key[1] for tail in some]),
    }


def integers(values: list[int]) -> Array:
    return of_bytes(_BIGINT, list(map(_pack, values)))
