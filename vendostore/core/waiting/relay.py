"""Carries nudges between processes, through the Channels layer.

A layer is bound to an event loop, so one thread owns both. Callers only leave notes for that thread: a
slow or dead Redis blocks and fails none of them.
"""

import asyncio
import contextlib
import logging
import threading
import uuid
from collections.abc import Callable, Iterable
from typing import Any

from channels import DEFAULT_CHANNEL_LAYER
from channels.layers import channel_layers

logger = logging.getLogger("vendostore")

HEARTBEAT_SECONDS = 2.0
RECONNECT_SECONDS = 0.5
_DRAIN_SECONDS = 2.0
_THREAD_NAME = "vendostore-relay"
_GROUP_PREFIX = "vendostore."


def layer_is_shared() -> bool:
    """Whether a channel layer is set that reaches other processes."""
    backend = channel_layers.configs.get(DEFAULT_CHANNEL_LAYER, {}).get("BACKEND")
    return backend not in (None, "channels.layers.InMemoryChannelLayer")


class Relay:
    """Sends nudges to groups, and calls `on_nudge` with a joined group whenever it may have news."""

    def __init__(self, on_nudge: Callable[[Iterable[str]], None]) -> None:
        self._on_nudge = on_nudge
        self._origin = uuid.uuid4().hex
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._wanted: set[str] = set()
        self._unsynced: set[str] = set()
        self._outbox: dict[str, None] = {}
        self._sending = False
        self._up: bool | None = None
        self._stopping = threading.Event()
        self._wake: Callable[[], object] | None = None
        self._thread = threading.Thread(target=self._run, name=_THREAD_NAME, daemon=True)
        self._thread.start()

    def send(self, groups: Iterable[str]) -> None:
        with self._lock:
            # In an outage nudges are dropped: the waiters' own re-checks find the news sooner.
            if self._up is not False:
                self._outbox.update(dict.fromkeys(groups))
                self._signal()

    def set_membership(self, group: str, wanted: bool) -> None:
        with self._lock:
            (self._wanted.add if wanted else self._wanted.discard)(group)
            self._unsynced.add(group)
            self._signal()

    def is_up(self) -> bool:
        with self._lock:
            self._changed.wait_for(lambda: self._up is not None, HEARTBEAT_SECONDS)
            return bool(self._up)

    def stop(self) -> None:
        """Send what is left, for a bounded time, and end the thread with its connections."""
        with self._lock:
            self._changed.wait_for(lambda: not (self._outbox or self._sending), _DRAIN_SECONDS)
            self._stopping.set()
            self._signal()
        self._thread.join(_DRAIN_SECONDS)

    def _signal(self) -> None:
        if self._wake is not None:
            self._wake()

    def _run(self) -> None:
        # After any fault the layer and its loop are thrown away. The layer cannot be trusted to recover:
        # its receiving task ends for good on a timeout, without a word.
        while not self._stopping.is_set():
            loop = asyncio.SelectorEventLoop()
            loop.set_exception_handler(lambda *_: None)
            try:
                loop.run_until_complete(self._serve(channel_layers.make_backend(DEFAULT_CHANNEL_LAYER)))
            except Exception as error:
                self._set_up(False, type(error).__name__)
            finally:
                with self._lock:
                    self._wake = None
                _dispose(loop)
            self._stopping.wait(RECONNECT_SECONDS)

    def _set_up(self, up: bool, cause: str = "") -> None:
        with self._lock:
            was, self._up = self._up, up
            if not up:
                self._outbox.clear()
                self._sending = False
            self._changed.notify_all()
        if not up and was is not False:
            logger.warning("Redis does not answer (%s). Answers still arrive, up to 0.5 s later.", cause)
        elif up and was is False:
            logger.info("Redis answers again.")

    async def _serve(self, layer: Any) -> None:
        loop = asyncio.get_running_loop()
        work, echo = asyncio.Event(), asyncio.Event()
        channel = await _promptly(layer.new_channel())
        self._set_up(True)
        with self._lock:
            self._wake = lambda: loop.call_soon_threadsafe(work.set)
            self._unsynced = set(self._wanted)
        jobs = (
            self._write(layer, channel, work),
            self._receive(layer, channel, echo),
            self._beat(layer, channel, echo),
        )
        done, _ = await asyncio.wait(map(loop.create_task, jobs), return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()

    async def _write(self, layer: Any, channel: str, work: asyncio.Event) -> None:
        """Nudges go first, so that a crowd of new waiters delays no answer."""
        while not self._stopping.is_set():
            work.clear()
            with self._lock:
                nudges, self._outbox = self._outbox, {}
                self._sending = bool(nudges)
                self._changed.notify_all()
                group = self._unsynced.pop() if self._unsynced else None
                wanted = group in self._wanted
            for each in nudges:
                message = {"type": "nudge", "group": each, "origin": self._origin}
                await layer.group_send(_GROUP_PREFIX + each, message)
            if group is not None and wanted:
                await layer.group_add(_GROUP_PREFIX + group, channel)
                self._on_nudge([group])  # A nudge may have gone by before the join.
            elif group is not None:
                await layer.group_discard(_GROUP_PREFIX + group, channel)
            if nudges or group is not None:
                await asyncio.sleep(0)  # A join need not yield, and the other tasks must get their turn.
            else:
                await work.wait()

    async def _receive(self, layer: Any, channel: str, echo: asyncio.Event) -> None:
        while True:
            # No timeout here: cancelling `receive` deletes the channel.
            message = await layer.receive(channel)
            if message["type"] == "heartbeat":
                echo.set()
            elif message["origin"] != self._origin:
                self._on_nudge([message["group"]])

    async def _beat(self, layer: Any, channel: str, echo: asyncio.Event) -> None:
        """Proves that both connections work. It also bounds every other call to the layer."""
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            echo.clear()
            await _promptly(layer.send(channel, {"type": "heartbeat"}))
            await _promptly(echo.wait())


async def _promptly(call: Any) -> Any:
    async with asyncio.timeout(HEARTBEAT_SECONDS):
        return await call


def _dispose(loop: asyncio.AbstractEventLoop) -> None:
    # The layer's tasks catch a cancellation to unsubscribe, which may need one more.
    while tasks := asyncio.all_tasks(loop):
        for task in tasks:
            task.cancel()
        loop.run_until_complete(asyncio.wait(tasks, timeout=0.1))
    # The layer hooks the first `close` to shut its connections, and a fault in there leaves the loop open.
    with contextlib.suppress(Exception):
        loop.close()
    loop.close()


def _from_another_thread(record: logging.LogRecord) -> bool:
    return threading.current_thread().name != _THREAD_NAME


# In an outage the layer logs a traceback a second. The relay reports it once.
logging.getLogger("channels_redis.pubsub").addFilter(_from_another_thread)
