"""What one store is waiting for. A watch is a future, so threads, event loops and callbacks can share it."""

import asyncio
import contextlib
import inspect
import logging
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from vendostore.contract.errors import NotFound, Unavailable, VendostoreError, invalid
from vendostore.contract.fields import check_number
from vendostore.contract.forks import PerProcess

Value = TypeVar("Value")
Unsubscribe = Callable[[], None]
OnError = Callable[[VendostoreError], object]

logger = logging.getLogger("vendostore.elicitation")

_CALLBACK_THREADS = 32
_CLOSED = "The store was closed during the wait."


def check_timeout(timeout: float | None) -> None:
    if timeout is not None:
        check_number(timeout, "timeout", 0)


def check_blocking(function: object, field: str, async_form: str) -> None:
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise invalid(field, f"must be a plain function; {async_form} takes an async one")


def finished(value: Value) -> Future[Value]:
    """A watch that has nothing to wait for."""
    watch: Future[Value] = Future()
    watch.set_result(value)
    return watch


class Watches(PerProcess):
    """Waits on watches, and remembers the open ones so that `close` can end them."""

    def __init__(self, after_callback: Callable[[], None]) -> None:
        self._after_callback = after_callback
        super().__init__()

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._open: set[Future[Any]] = set()
        self._callbacks: ThreadPoolExecutor | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._calling = threading.local()

    def wait(self, watch: Future[Value], timeout: float | None) -> Value | None:
        """The watch's value, or None if `timeout` passes first."""
        self._track(watch)
        try:
            return watch.result(None if timeout is None else min(timeout, threading.TIMEOUT_MAX))
        except TimeoutError:
            return None
        except CancelledError:
            raise Unavailable(_CLOSED) from None
        finally:
            watch.cancel()

    async def await_(self, watch: Future[Value], timeout: float | None) -> Value | None:
        """As `wait`, holding no thread."""
        self._track(watch)
        if watch.done():
            return self.wait(watch, 0)
        awaitable = asyncio.wrap_future(watch)
        try:
            # Unlike a plain await, this tells the watch's cancellation from the caller's.
            if not (await asyncio.wait([awaitable], timeout=timeout))[0]:
                return None
            if awaitable.cancelled():
                raise Unavailable(_CLOSED)
            return awaitable.result()
        finally:
            awaitable.cancel()
            watch.cancel()

    def subscribe(
        self, watch: Future[Value], callback: Callable[[Value], object], on_error: OnError | None
    ) -> Unsubscribe:
        """Call back on a pool of this store's own, so that a slow callback delays no waiter."""

        def call() -> None:
            self._calling.active = True
            with _contained():
                _deliver(watch, callback, on_error)
            self._after_callback()

        def dispatch() -> None:
            with self._lock:
                if self._callbacks is None:
                    self._callbacks = ThreadPoolExecutor(_CALLBACK_THREADS, "vendostore-callback")
                self._callbacks.submit(call)

        return self._when_done(watch, dispatch)

    def subscribe_on_loop(
        self,
        watch: Future[Value],
        callback: Callable[[Value], Awaitable[object] | object],
        on_error: OnError | None,
    ) -> Unsubscribe:
        """Call back on the running event loop, and await what the callback returns."""
        loop = asyncio.get_running_loop()

        async def call() -> None:
            with _contained():
                if inspect.isawaitable(returned := _deliver(watch, callback, on_error)):
                    await returned

        def start() -> None:
            task = loop.create_task(call())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

        def dispatch() -> None:
            with contextlib.suppress(RuntimeError):  # The subscriber's loop has closed.
                loop.call_soon_threadsafe(start)

        return self._when_done(watch, dispatch)

    def close(self) -> None:
        with self._lock:
            watches = tuple(self._open)
        for watch in watches:
            watch.cancel()
        with self._lock:
            callbacks, self._callbacks = self._callbacks, None
        if callbacks is not None:
            # A callback that closes the store cannot wait for its own thread.
            callbacks.shutdown(wait=not getattr(self._calling, "active", False))

    def _when_done(self, watch: Future[Any], dispatch: Callable[[], None]) -> Unsubscribe:
        def unsubscribe() -> None:
            watch.cancel()

        def done(_: object) -> None:
            if not watch.cancelled():
                dispatch()

        self._track(watch)
        watch.add_done_callback(done)
        return unsubscribe

    def _track(self, watch: Future[Any]) -> None:
        with self._lock:
            self._open.add(watch)
        watch.add_done_callback(self._forget)

    def _forget(self, watch: Future[Any]) -> None:
        with self._lock:
            self._open.discard(watch)


def _deliver(watch: Future[Value], callback: Callable[[Value], object], on_error: OnError | None) -> object:
    if on_error and isinstance(error := watch.exception(), VendostoreError):
        return on_error(error)
    return callback(watch.result())


@contextlib.contextmanager
def _contained() -> Iterator[None]:
    try:
        yield
    except NotFound:
        logger.info("A subscription ended: what it named is gone.")
    except Exception as error:
        # The error's own text is left out, since it may quote the answer.
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.error("A subscription failed with %s.\n%s", type(error).__name__, frames)
