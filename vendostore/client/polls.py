"""Long polls. They share one thread, which lives only while there are any."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, InvalidStateError
from typing import Any, TypeVar

import httpx

from vendostore.client.decoding import read_reply
from vendostore.client.requests import with_query
from vendostore.client.transport import CONNECT_SECONDS, Transport, is_passing
from vendostore.contract.errors import LimitExceeded, Unavailable
from vendostore.contract.forks import PerProcess

Value = TypeVar("Value")
# Fetches a target, held for news, through any outage.
Poll = Callable[[str], Awaitable[Any]]

# Under the idle timeouts of common proxies.
_HOLD_SECONDS = 25.0
_PAUSE_SECONDS = 0.25


class Polls(PerProcess):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._hold = _HOLD_SECONDS
        super().__init__()

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._count = 0
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None

    def watch(self, follow: Callable[[Poll], Awaitable[Value]]) -> Future[Value]:
        """Run `follow` until it returns. Cancelling the future hangs up."""
        watch: Future[Value] = Future()
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(
                    target=_run, args=[self._loop], name="vendostore-polls", daemon=True
                )
                self._thread.start()
            self._count += 1
            asyncio.run_coroutine_threadsafe(self._serve(follow, watch), self._loop)
        return watch

    def join(self) -> None:
        """After every watch was cancelled, wait for their sockets to close."""
        with self._lock:  # A thread that is being started cannot be joined yet.
            thread = self._thread
        if thread and thread is not threading.current_thread():
            thread.join(CONNECT_SECONDS)

    async def _serve(self, follow: Callable[[Poll], Awaitable[Value]], watch: Future[Value]) -> None:
        loop = asyncio.get_running_loop()
        task = asyncio.ensure_future(self._follow(follow))

        def hang_up(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has already ended.
                loop.call_soon_threadsafe(task.cancel)

        watch.add_done_callback(hang_up)
        await asyncio.wait([task])
        with self._lock:
            self._count -= 1
            if not self._count:
                self._loop = None
                loop.stop()
        with contextlib.suppress(InvalidStateError):  # It was cancelled meanwhile.
            if task.cancelled():
                watch.cancel()
            elif error := task.exception():
                watch.set_exception(error)
            else:
                watch.set_result(task.result())

    async def _follow(self, follow: Callable[[Poll], Awaitable[Value]]) -> Value:
        # A client each: one pool's cost per request grows with its number of connections.
        async with httpx.AsyncClient(
            base_url=self._transport.connections.root,
            headers=self._transport.headers,
            verify=self._transport.connections.verify,
            timeout=httpx.Timeout(_HOLD_SECONDS + 10, connect=CONNECT_SECONDS),
        ) as client:
            not_before = 0.0

            async def poll(target: str) -> Any:
                nonlocal not_before
                while True:
                    # A server that is down, or stopping, answers at once.
                    await asyncio.sleep(not_before - time.monotonic())
                    not_before = time.monotonic() + _PAUSE_SECONDS
                    try:
                        return read_reply(await client.get(with_query(target, {"wait": self._hold})))
                    except httpx.RequestError:
                        continue
                    except Unavailable as error:
                        if not is_passing(error):
                            raise
                        not_before = max(not_before, time.monotonic() + error.details.get("retry_after", 0))
                    except LimitExceeded as error:
                        if error.details.get("limit") != "max_wait_seconds":
                            raise
                        self._hold = error.details["maximum"]

            return await follow(poll)


def _run(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()
