"""Bodies on their way in or out. They wait in temporary files, so a slow client holds little memory."""

import asyncio
import contextlib
import tempfile
from collections.abc import Hashable
from typing import Self

from vendostore.contract.asgi import AsgiScope, Message, Receive, Send
from vendostore.contract.errors import Unavailable, invalid
from vendostore.contract.limits import KIB
from vendostore.core.conf import conf
from vendostore.core.http.lanes import lanes
from vendostore.core.http.requests import header, too_large
from vendostore.core.http.turns import STALL_SECONDS

_IN_MEMORY_BYTES = 128 * KIB


class Spool:
    """Its bytes count against the subject's share until it is closed."""

    def __init__(self, subject: Hashable) -> None:
        self.size = 0
        self._subject = subject
        self._file = tempfile.SpooledTemporaryFile()  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
        lanes().spooled.add(self._subject, -self.size)
        self.size = 0

    def write(self, data: bytes) -> None:
        lanes().spooled.add(self._subject, len(data))
        self.size += len(data)
        try:
            # Left to itself, the file would take a large write into memory first.
            if self.size > _IN_MEMORY_BYTES:
                self._file.rollover()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise Unavailable(f"The server cannot buffer the body: {error.strerror}.") from error

    def read(self, start: int = 0, length: int = -1) -> bytes:
        self._file.seek(start)
        return self._file.read(length)

    async def send_body(self, send: Send, *, is_last: bool) -> None:
        """Raises `TimeoutError` if the client stops reading."""
        for start in range(0, self.size or 1, _IN_MEMORY_BYTES):
            chunk, more = self.read(start, _IN_MEMORY_BYTES), start + _IN_MEMORY_BYTES < self.size
            async with asyncio.timeout(STALL_SECONDS + 1):
                await send({"type": "http.response.body", "body": chunk, "more_body": more or not is_last})
            if more:
                await asyncio.sleep(0)  # A fast reader never makes `send` wait.


class Upload(Spool):
    async def receive(self, scope: AsgiScope, receive: Receive, max_bytes: int | None = None) -> bool:
        """Take in the whole body, within its limit. False if the client left."""
        maximum = conf().max_body_bytes if max_bytes is None else max_bytes
        declared = header(scope, "Content-Length") or ""
        if declared.isdecimal() and int(declared) > maximum:
            raise too_large(max_bytes)
        more = True
        while more:
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise invalid("body", f"stopped arriving for {STALL_SECONDS} seconds") from None
            if message["type"] == "http.disconnect":
                return False
            chunk, more = message.get("body", b""), message.get("more_body", False)
            if self.size + len(chunk) > maximum:
                raise too_large(max_bytes)
            if chunk:
                lanes().spooled.require_room(self._subject)
                self.write(chunk)
        return True


class Reply(Spool):
    """Takes a whole reply at once, so that the call can end before a slow client has read it."""

    _start: Message | None = None

    async def keep(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start = message
        elif len(body := message.get("body", b"")) > _IN_MEMORY_BYTES:
            await asyncio.to_thread(self.write, body)
        else:
            self.write(body)

    async def deliver(self, send: Send) -> None:
        """Gives up on a client that stops reading. A server hangs up after a reply that is not complete."""
        if self._start is None:
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STALL_SECONDS + 1):
                await send(self._start)
            await self.send_body(send, is_last=True)
