"""Writers that take a token at a time, and append them in batches, each exactly once."""

import asyncio
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from vendostore.contract.errors import AlreadyExists, Invalid, NotFound, SeqConflict, Unavailable, invalid
from vendostore.contract.limits import KIB, MIB
from vendostore.contract.stream_values import (
    Append,
    Producer,
    check_content_type,
    encode,
    encode_json,
    is_json,
)
from vendostore.contract.twins import executor

if TYPE_CHECKING:
    from vendostore.contract.streams import Streams

# The first token goes out at once. Those that follow gather for this long.
_GATHER_SECONDS = 0.02
_BATCH_BYTES = 64 * KIB
# With more than this unsent, `write` waits.
_BACKLOG_BYTES = MIB
_OUTAGE_SECONDS = 60.0
_OUTAGE_PAUSE_SECONDS = 0.25


class Batches:
    """What a writer has still to send. It neither waits nor locks: the two writers do that."""

    def __init__(
        self, streams: "Streams", name: str, content_type: str, ttl_seconds: int | None, exclusive: bool
    ) -> None:
        self.streams, self.name = streams, name
        self.settings: dict[str, Any] = {
            "content_type": check_content_type(content_type),
            "ttl_seconds": ttl_seconds,
        }
        self.is_open = self.is_done = False
        self.error: Exception | None = None
        self._is_json, self._exclusive = is_json(self.settings["content_type"]), exclusive
        self._producer = Producer(uuid.uuid4().hex, 0, 0)
        self._unsent: deque[bytes] = deque()
        self._unsent_bytes = 0
        # It is sent again, unchanged, until the store has answered.
        self._sending: Append | None = None
        self._give_up_at = 0.0

    def check_unused(self) -> None:
        if self.is_open or self.is_done:
            raise RuntimeError("A writer serves one `with` block. Make a new one.")

    def add(self, value: object) -> None:
        self.raise_error()
        if not self.is_open:
            raise RuntimeError("A writer writes only inside its `with` block.")
        if not (self._is_json or isinstance(value, str | bytes)):
            raise invalid("value", "must be a string or bytes, unless the stream is JSON")
        if data := encode_json(value, "value") if self._is_json else encode(value, "value")[0]:
            self._unsent.append(data)
            self._unsent_bytes += len(data)

    def has_work(self) -> bool:
        return bool(self._sending or self._unsent) or not self.is_open

    def has_room(self) -> bool:
        return self.is_done or self._unsent_bytes <= _BACKLOG_BYTES

    def is_flushed(self) -> bool:
        return self.is_done or not (self._sending or self._unsent)

    def raise_error(self) -> None:
        if self.error:
            raise self.error

    def next(self) -> Append:
        if self._sending is None:
            data = self._take()
            # A stream refuses a `seq` that it has seen, so of two writers only one gets its first batch in.
            claim = "0" if self._exclusive and self._producer.seq == 0 else None
            is_last = not (self.is_open or self._unsent)
            self._sending = Append(data, self.settings["content_type"], is_last, self._producer, claim)
            self._give_up_at = time.monotonic() + _OUTAGE_SECONDS
        return self._sending

    def settle(self, sent: Append, error: Exception | None) -> float:
        """Note how the batch fared, and return the pause before the next."""
        if error is None:
            self._sending, self.is_done = None, sent.close
            self._producer = self._producer._replace(seq=self._producer.seq + 1)
            return 0 if self._unsent_bytes >= _BATCH_BYTES else _GATHER_SECONDS
        if isinstance(error, Unavailable) and not error.is_lasting and time.monotonic() < self._give_up_at:
            return _OUTAGE_PAUSE_SECONDS
        if isinstance(error, SeqConflict) and sent.seq:
            error = AlreadyExists("The stream has had another writer. Use a new name, or exclusive=False.")
        elif isinstance(error, SeqConflict):
            # Our batches leave no gap, so this stream has never seen the earlier ones.
            error = NotFound("The writer's stream is gone. This one has only its name.")
        # What follows a refused batch must not be sent. If the data was at fault, readers are still freed.
        self.is_done = not (isinstance(error, Invalid) and sent.data)
        self.error, self.is_open, self._sending, self._unsent_bytes = self.error or error, False, None, 0
        self._unsent.clear()
        return 0

    def _take(self) -> bytes:
        parts: list[bytes] = []
        size = 0
        while self._unsent and (not parts or size + len(self._unsent[0]) <= _BATCH_BYTES):
            parts.append(self._unsent.popleft())
            size += len(parts[-1])
        self._unsent_bytes -= size
        return b"[%b]" % b",".join(parts) if self._is_json and parts else b"".join(parts)


class StreamWriter:
    """Sends from a thread of its own, and so never inside the caller's transaction."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)

    def __enter__(self) -> Self:
        batches = self._batches
        batches.check_unused()
        # On another thread, since the sender could not see a stream in the caller's open transaction.
        executor("plain").submit(batches.streams.create, batches.name, **batches.settings).result()
        batches.is_open = True
        threading.Thread(target=self._send_on, name="vendostore-stream-writer", daemon=True).start()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        """Also after an error in the block, so that readers get what was written and stop waiting."""
        with self._lock:
            self._batches.is_open = False
            self._wait_until(lambda: self._batches.is_done)
        if kind is None:
            self._batches.raise_error()

    def write(self, value: Any) -> None:
        """Queue one JSON item, or else text or bytes. Raises what an earlier batch met, as `StreamClosed`."""
        with self._lock:
            self._batches.add(value)
            self._wait_until(self._batches.has_room)

    def flush(self) -> None:
        """Wait until all that was written is committed."""
        with self._lock:
            self._wait_until(self._batches.is_flushed)
        self._batches.raise_error()

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        self._changed.notify_all()
        self._changed.wait_for(condition)

    def _send_on(self) -> None:
        batches = self._batches
        while not batches.is_done:
            with self._lock:
                self._changed.wait_for(batches.has_work)
                batch, failure = batches.next(), None
            try:
                batches.streams.write(batches.name, batch)
            except Exception as error:
                failure = error
            with self._lock:
                pause = batches.settle(batch, failure)
                self._changed.notify_all()
            time.sleep(pause)


class AsyncStreamWriter:
    """As `StreamWriter`, with a task in place of the thread."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches
        self._changed = asyncio.Condition()

    async def __aenter__(self) -> Self:
        batches = self._batches
        batches.check_unused()
        await batches.streams.acreate(batches.name, **batches.settings)
        batches.is_open = True
        self._start_sender()
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        self._batches.is_open = False
        await self._wait_until(lambda: self._batches.is_done)
        if kind is None:
            self._batches.raise_error()

    async def write(self, value: Any) -> None:
        self._batches.add(value)
        await self._wait_until(self._batches.has_room)

    async def flush(self) -> None:
        await self._wait_until(self._batches.is_flushed)
        self._batches.raise_error()

    async def _wait_until(self, condition: Callable[[], bool]) -> None:
        async with self._changed:
            self._changed.notify_all()
            await self._changed.wait_for(condition)

    def _start_sender(self) -> None:
        self._sender = asyncio.create_task(self._send_on())
        self._sender.add_done_callback(self._replace_sender)

    def _replace_sender(self, ended: "asyncio.Task[None]") -> None:
        """A loop that shuts down cancels every task, and the block's end must still send the rest."""
        if ended.cancelled() and not self._batches.is_done:
            self._start_sender()

    async def _send_on(self) -> None:
        batches = self._batches
        while not batches.is_done:
            await self._wait_until(batches.has_work)
            batch, failure = batches.next(), None
            try:
                await batches.streams.awrite(batches.name, batch)
            except Exception as error:
                failure = error
            pause = batches.settle(batch, failure)
            await self._wait_until(lambda: True)
            await asyncio.sleep(0 if batches.is_done else pause)
