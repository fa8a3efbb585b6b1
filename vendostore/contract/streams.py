"""Streams: named, append-only logs that readers follow live and resume from any offset."""

import asyncio
import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Generator
from datetime import datetime
from typing import Any

from vendostore.contract.errors import Unavailable
from vendostore.contract.fields import check_bool
from vendostore.contract.stream_values import (
    JSON,
    START,
    Append,
    Appended,
    Chunk,
    Producer,
    Stream,
    WholeText,
    encode,
)
from vendostore.contract.stream_writers import AsyncStreamWriter, Batches, StreamWriter
from vendostore.contract.twins import twin
from vendostore.contract.watches import check_timeout

# The longest single wait. It is under the idle timeouts of common proxies.
HOLD_SECONDS = 25.0
_OUTAGE_PAUSE_SECONDS = 0.25


class Feed(ABC):
    """One reader's way through a stream. A call that fails can be made again, and misses nothing."""

    @abstractmethod
    def next(self, seconds: float) -> Chunk:
        """What follows, as soon as there is any or the stream is closed. After `seconds`, an empty chunk."""

    @abstractmethod
    async def anext(self, seconds: float) -> Chunk:
        """As `next`, holding no thread."""

    @abstractmethod
    def close(self) -> None: ...

    async def aclose(self) -> None:
        self.close()


class Streams(ABC):
    """One subject's streams. A name may hold "/", as in "chat-1/reply-7"."""

    @abstractmethod
    def create(
        self,
        name: str,
        *,
        content_type: str = JSON,
        ttl_seconds: int | None = None,
        expires_at: datetime | None = None,
    ) -> Stream:
        """Make an empty stream, or find the open one that has these settings. Any other is `AlreadyExists`.

        It expires after `ttl_seconds` with no read or write, or at `expires_at`. With neither, it is kept.
        """

    @abstractmethod
    def get(self, name: str) -> Stream | None:
        """The stream's settings and its end. This does not count as a read for its TTL."""

    @abstractmethod
    def read(self, name: str, offset: str = START) -> Chunk:
        """A page of what follows `offset`, at once. "now" gives no data, and the offset of the end."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Remove the stream, or raise `NotFound`. Its readers get `NotFound` too."""

    @abstractmethod
    def write(self, name: str, append: Append) -> Appended:
        """The protocol's append, with its body as bytes. `append` and `close` are the usual ways to it."""

    @abstractmethod
    def feed(self, name: str, offset: str) -> Feed:
        """What `follow` reads from. This neither blocks nor looks for the stream."""

    def append(
        self,
        name: str,
        data: list[Any] | str | bytes,
        *,
        content_type: str | None = None,
        close: bool = False,
        producer: Producer | None = None,
    ) -> str:
        """Commit `data` at the stream's end, and return the end's offset.

        A list is JSON items, a string is text/plain and bytes are application/octet-stream, unless
        `content_type` says otherwise. With a `producer`, sending it again changes nothing.
        """
        body, usual_type = encode(data)
        append = Append(body, content_type or usual_type, check_bool(close, "close"), producer)
        return self.write(name, append).offset

    def close(self, name: str) -> str:
        """End the stream for good, and return its last offset. It stays readable, and writers are refused."""
        return self.write(name, Append(close=True)).offset

    def writer(
        self, name: str, *, content_type: str = JSON, ttl_seconds: int | None = None, exclusive: bool = True
    ) -> StreamWriter:
        """For a `with` block, which creates the stream, sends what is written in batches, and closes it.

        Only a stream's first writer gets to write, unless the later ones are not `exclusive`.
        """
        return StreamWriter(Batches(self, name, content_type, ttl_seconds, exclusive))

    def awriter(
        self, name: str, *, content_type: str = JSON, ttl_seconds: int | None = None, exclusive: bool = True
    ) -> AsyncStreamWriter:
        """As `writer`, for `async with`."""
        return AsyncStreamWriter(Batches(self, name, content_type, ttl_seconds, exclusive))

    def follow(
        self, name: str, offset: str = START, *, timeout: float | None = 300
    ) -> Generator[Chunk, None, None]:
        """Each chunk after `offset`, as it arrives, until the stream is closed. It resumes after an outage.

        Raises `TimeoutError` if nothing arrives for `timeout` seconds, as when the writer has died.
        """
        silence, whole = _Silence(timeout), WholeText()
        with contextlib.closing(self.feed(name, offset)) as feed:
            while not silence.is_final:
                try:
                    chunk = feed.next(silence.next_wait())
                except Unavailable as error:
                    time.sleep(silence.pause_after(error))
                    continue
                if ready := whole.of(chunk):
                    yield ready
                silence.note(chunk)

    async def afollow(
        self, name: str, offset: str = START, *, timeout: float | None = 300
    ) -> AsyncGenerator[Chunk, None]:
        """As `follow`, holding no thread."""
        silence, whole = _Silence(timeout), WholeText()
        async with contextlib.aclosing(self.feed(name, offset)) as feed:
            while not silence.is_final:
                try:
                    chunk = await feed.anext(silence.next_wait())
                except Unavailable as error:
                    await asyncio.sleep(silence.pause_after(error))
                    continue
                if ready := whole.of(chunk):
                    yield ready
                silence.note(chunk)

    acreate = twin(create)
    aget = twin(get)
    aread = twin(read)
    adelete = twin(delete)
    awrite = twin(write)
    aappend = twin(append)
    aclose = twin(close)


class _Silence:
    """How much longer a reader waits. The time that it spends on a chunk does not count."""

    def __init__(self, timeout: float | None) -> None:
        check_timeout(timeout)
        self._timeout = math.inf if timeout is None else timeout
        self._deadline = time.monotonic() + self._timeout
        self.is_final = False

    def next_wait(self) -> float:
        return min(max(self._deadline - time.monotonic(), 0), HOLD_SECONDS)

    def note(self, chunk: Chunk) -> None:
        self.is_final = chunk.closed
        if chunk or chunk.closed:
            self._deadline = time.monotonic() + self._timeout
        elif not self.next_wait():
            raise TimeoutError(f"The stream is still open, but nothing came for {self._timeout:g} seconds.")

    def pause_after(self, error: Unavailable) -> float:
        if error.is_lasting or not self.next_wait():
            raise error
        return float(min(error.details.get("retry_after", _OUTAGE_PAUSE_SECONDS), self.next_wait()))
