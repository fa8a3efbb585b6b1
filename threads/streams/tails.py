"""The ends of the streams that this process's readers wait at.

An append in this process hands its data straight to them. For the others, the hub reads what is new once,
however many readers there are.
"""

import itertools
import secrets
import struct
import threading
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

    def __init__(self, key: Key, size: int) -> None:
        self.key, self.size = key, size
        self.closed = self.is_gone = False
        # When one of its readers must next read from the database, which renews the TTL and our mark.
        self.renew_at = 0.0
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

    def join(self, key: Key, size: int, reader: Callable[[News], None]) -> Tail:
        """`reader` is called under the lock, from any thread, and must not block."""
        with self.lock:
            tail = self._tails[key] = self._tails.get(key) or Tail(key, size)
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
    params = {
        "shards": integers([tail.key[0] for tail in asked]),
        "keys": integers([tail.key[1] for tail in asked]),
        "sizes": integers([tail.size for tail in asked]),
        "max_bytes": INBOX_BYTES,
    }
    return {
        asked[place - 1]: (next(_versions), News(size, bool(closed), data))
        for place, size, closed, data in (rows(_CHANGED, params, binary=True) if asked else ())
    }


def integers(values: list[int]) -> Array:
    return of_bytes(_BIGINT, list(map(_pack, values)))
