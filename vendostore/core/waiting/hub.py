"""One hub a process: it knows who waits for what, and reads for all of them on one thread.

The row is the truth. A nudge only makes the hub read sooner; it reads everything anyway each half second.
"""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from vendostore.contract.errors import Unavailable
from vendostore.contract.forks import PerProcess
from vendostore.core.db import borrowing
from vendostore.core.waiting.relay import Relay, layer_is_shared

logger = logging.getLogger("vendostore")

RECHECK_SECONDS = 0.5
_JOIN_SECONDS = 2.0

# From names with the version last seen (None for none), the version and the news of those that may differ.
Probe = Callable[[Mapping[Any, int | None]], Mapping[Any, tuple[int, Any]]]


@dataclass(eq=False, slots=True)
class Listener:
    group: str
    probe: Probe
    name: Hashable
    on_news: Callable[[Any], None]
    version: int | None = None


class Hub(PerProcess):
    """Its threads start on first use, and `rest` ends them."""

    def _start_afresh(self) -> None:
        # Taken directly: Ctrl-C can land inside a condition's own `with`, and leave the lock held.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._listeners: dict[str, set[Listener]] = {}
        self._nudged: set[str] = set()
        self._reader: threading.Thread | None = None
        self._relay: Relay | None = None

    def listen(self, group: str, probe: Probe, name: Hashable, on_news: Callable[[Any], None]) -> Listener:
        """Call `on_news` with what `probe` finds for `name`: at once, then on each change. Never blocks.

        `on_news` runs on the hub's thread, and must not block either.
        """
        listener = Listener(group, probe, name, on_news)
        with self._lock:
            self._listeners.setdefault(group, set()).add(listener)
            if self._reader is None:
                self._reader = threading.Thread(target=self._read_on, name="vendostore-hub", daemon=True)
                self._reader.start()
            if relay := self._running_relay():
                relay.set_membership(group, True)
            self._wake([group])
        return listener

    def forget(self, listener: Listener) -> None:
        with self._lock:
            listeners = self._listeners.get(listener.group, set())
            listeners.discard(listener)
            if not listeners and self._listeners.pop(listener.group, None) is not None and self._relay:
                self._relay.set_membership(listener.group, False)

    def nudge(self, groups: Iterable[str]) -> None:
        """Tell every process that these groups have committed news. Never blocks or fails."""
        groups = tuple(groups)
        with self._lock:
            self._wake(groups)
            if relay := self._running_relay():
                relay.send(groups)

    def is_own_thread(self) -> bool:
        return threading.current_thread() is self._reader

    def redis_state(self) -> str:
        with self._lock:
            relay = self._running_relay()
        return "not configured" if relay is None else "ok" if relay.is_up() else "unavailable"

    def rest(self, *, at_exit: bool = False) -> None:
        """Unless someone still listens, send the last nudges and end the threads."""
        with self._lock:
            if self._listeners and not at_exit:
                return
            reader, relay, self._reader, self._relay = self._reader, self._relay, None, None
            self._changed.notify_all()
        if relay is not None:
            relay.stop()
        if reader is not None:
            reader.join(_JOIN_SECONDS)

    def _running_relay(self) -> Relay | None:
        if self._relay is None and layer_is_shared():
            self._relay = Relay(self._wake)
        return self._relay

    def _wake(self, groups: Iterable[str]) -> None:
        with self._lock:
            self._nudged.update(group for group in groups if group in self._listeners)
            if self._nudged:
                self._changed.notify_all()

    def _read_on(self) -> None:
        me = threading.current_thread()
        recheck_at = time.monotonic() + RECHECK_SECONDS
        while True:
            with self._lock:
                self._changed.wait_for(
                    lambda: self._nudged or self._reader is not me,
                    recheck_at - time.monotonic() if self._listeners else None,
                )
                if self._reader is not me:
                    return
                groups: Iterable[str] = self._nudged
                if time.monotonic() >= recheck_at:
                    groups, recheck_at = self._listeners, time.monotonic() + RECHECK_SECONDS
                listeners = [listener for group in groups for listener in self._listeners.get(group, ())]
                self._nudged = set()
            try:
                _read(listeners)
            except Exception as error:
                if not isinstance(error, Unavailable):
                    logger.exception("Re-checking the waiters failed. It will be tried again.")
                time.sleep(RECHECK_SECONDS)


@borrowing
def _read(listeners: list[Listener]) -> None:
    for probe in {listener.probe for listener in listeners}:
        served = [listener for listener in listeners if listener.probe is probe]
        known: dict[Hashable, int | None] = {}
        for listener in served:
            agreed = known.get(listener.name, listener.version) == listener.version
            known[listener.name] = listener.version if agreed else None
        found = probe(known)
        for listener in served:
            version, news = found.get(listener.name, (listener.version, None))
            if version != listener.version:
                listener.version = version
                try:
                    listener.on_news(news)
                except Exception:
                    listener.version = None  # So that it is told again.
                    raise


hub = Hub()

# A script that answers and exits still gets its nudges out.
atexit.register(hub.rest, at_exit=True)
