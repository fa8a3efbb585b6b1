"""The threads that a saver has used lately, within a number of bytes."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator

from vendostore.adapters.langgraph.blobs import is_about_a_blob
from vendostore.adapters.langgraph.known_thread import KnownThread
from vendostore.contract.errors import NotFound
from vendostore.contract.forks import PerProcess


class ThreadCache(PerProcess):
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        super().__init__()

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        # Each with the size at which it was last counted, the least recently used first.
        self._threads: OrderedDict[Hashable, tuple[KnownThread, int]] = OrderedDict()
        self.size = 0

    @contextlib.contextmanager
    def using(self, key: Hashable, make: Callable[[], KnownThread]) -> Iterator[KnownThread]:
        """If a blob has been deleted since it was remembered, the thread is forgotten."""
        with self._lock:
            if key not in self._threads:
                self._threads[key] = make(), 0
            thread, is_stale = self._threads[key][0], False
        try:
            yield thread
        except NotFound as error:
            is_stale = is_about_a_blob(error)
            raise
        finally:
            with self._lock:
                self._recount(key, thread, is_stale)

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self.size -= self._threads.pop(key, (None, 0))[1]

    def _recount(self, key: Hashable, thread: KnownThread, is_stale: bool) -> None:
        if self._threads.get(key, (None, 0))[0] is thread:
            self.size -= self._threads.pop(key)[1]
            if not is_stale and (size := thread.size) <= self._max_bytes:
                self._threads[key] = thread, size
                self.size += size
        while self.size > self._max_bytes:
            self.size -= self._threads.popitem(last=False)[1][1]
