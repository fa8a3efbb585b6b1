"""One live reader. It waits with no connection, and holds at most a page or a small inbox."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from threads.streams import content
from threads.streams.content import Place
from threads.streams.tails import INBOX_BYTES, Key, News, Tail, tails
from vendostore.contract.stream_values import Chunk, offset_of
from vendostore.contract.streams import Feed
from vendostore.contract.twins import in_thread


class Page(NamedTuple):
    """What one read of the database found. `data` runs from the place that was asked for to `reaches`."""

    key: Key
    content_type: str
    generation: int
    size: int
    closed: bool
    ttl_seconds: int | None
    reaches: int
    data: bytes

    def chunk(self) -> Chunk:
        return _chunk(self, self.data, self.reaches, self.size, self.closed)


class Follower(Feed):
    def __init__(self, read: Callable[[Place], Page], place: Place) -> None:
        self._read, self._place = read, place
        # The last read, without its data.
        self._page: Page | None = None
        self._tail: Tail | None = None
        # The end that we expected when we last turned to the database.
        self._expected = (0, False)
        # The bytes that follow our place, as far as they were handed to us.
        self._inbox = b""
        # Whether nothing has been returned since the last read.
        self._is_fresh = False
        self._wake: Callable[[], object] | None = None

    def next(self, seconds: float) -> Chunk:
        deadline = time.monotonic() + seconds
        while True:
            woken = threading.Event()
            step = self._step(deadline, woken.set)
            if isinstance(step, Chunk):
                return step
            if step is None:
                self._accept(self._read(self._place))
            else:
                woken.wait(step)

    async def anext(self, seconds: float) -> Chunk:
        deadline, loop = time.monotonic() + seconds, asyncio.get_running_loop()
        woken = asyncio.Event()

        def wake() -> None:
            if asyncio._get_running_loop() is loop:
                woken.set()
                return
            with contextlib.suppress(RuntimeError):  # The reader's loop has closed.
                loop.call_soon_threadsafe(woken.set)

        while not isinstance(step := self._step(deadline, wake), Chunk):
            if step is None:
                self._accept(await in_thread(self._read, self._place))
                continue
            timer = loop.call_later(step, woken.set)
            try:
                await woken.wait()
            finally:
                timer.cancel()
            woken.clear()
        return step

    def close(self) -> None:
        if self._tail:
            tails.leave(self._tail, self._hear)

    def _step(self, deadline: float, wake: Callable[[], object]) -> Chunk | float | None:
        """The chunk to return; or how long to sleep, unless woken; or None, to read from the database."""
        with tails.lock:
            page, tail, position, now = self._page, self._tail, self._place.position, time.monotonic()
            if page is None or position is None or (tail and tail.is_gone):
                return None
            size, closed = self._expected = max(
                (page.size, page.closed), (tail.size, tail.closed) if tail else (0, False)
            )
            if position < size and not self._inbox:
                return None
            # With no time to wait we join no tail, so only the database can say that nothing is new.
            if now >= deadline and not (tail or self._is_fresh or closed):
                return None
            if self._inbox or closed or now >= deadline:
                data, self._inbox, self._is_fresh = self._inbox, b"", False
                self._place = Place(page.generation, position + len(data))
                return _chunk(page, data, position + len(data), size, closed)
            if tail is None:
                self._tail = tails.join(page.key, size, page.ttl_seconds, self._hear)
                return self._step(deadline, wake)
            self._wake = wake
            return deadline - now

    def _accept(self, page: Page) -> None:
        with tails.lock:
            self._page, self._inbox, self._is_fresh = page._replace(data=b""), page.data, True
            self._place = Place(page.generation, page.reaches - len(page.data))
            if tail := self._tail:
                tail.is_gone = False
                # The row is the truth, also when it has gone back, as after a restore.
                if (page.size, page.closed) < self._expected:
                    tail.size, tail.closed = page.size, page.closed

    def _hear(self, news: News) -> None:
        if news.size and news.data and self._place.position is not None:
            missing = news.size - self._place.position - len(self._inbox)
            if 0 < missing <= min(len(news.data), INBOX_BYTES - len(self._inbox)):
                self._inbox += news.data[-missing:]
        if wake := self._wake:
            self._wake = None
            wake()


def _chunk(page: Page, data: bytes, reaches: int, size: int, closed: bool) -> Chunk:
    return Chunk(
        data=content.from_stored(data, page.content_type),
        content_type=page.content_type,
        offset=offset_of(page.generation, reaches),
        up_to_date=reaches >= size,
        closed=closed and reaches >= size,
    )
