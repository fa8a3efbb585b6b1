"""Admission: how every call from REST, MCP or a socket gets a thread, a connection and memory.

A call waits for the database's lane on the event loop, where that costs no thread. It steps aside from that
lane while it waits for the embedder, or for room for a large payload, so it delays no other calls.
"""

import asyncio
import contextlib
import contextvars
import functools
import threading
from collections.abc import Awaitable, Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.db import connections

from vendostore.contract.forks import per_process
from vendostore.contract.limits import MIB
from vendostore.contract.twins import dispatcher
from vendostore.core.conf import conf
from vendostore.core.db import release
from vendostore.core.http import allocator
from vendostore.core.http.turns import Budget, Charge, Turns

Result = TypeVar("Result")

# Decoded and encoded again, a payload can take many times its size.
LARGE_BYTES = MIB

# Left for the hub, the purge, the pages and looking up keys.
_SPARE_CONNECTIONS = 2
_PLACES_WITH_NO_POOL = 16
_THREADS_ASIDE = 80
_KEY_LOOK_UPS = 4
# About what a decoded JSON value takes beside its text.
_VALUE_BYTES = 72


class Lanes:
    def __init__(self) -> None:
        pool = connections.settings[conf().database].get("OPTIONS", {}).get("pool")
        size = pool.get("max_size") or pool.get("min_size", 4) if isinstance(pool, dict) else 4
        places = max(4, size - _SPARE_CONNECTIONS) if pool else _PLACES_WITH_NO_POOL
        self.has_spare_connections = not pool or size > places
        self.database = Turns(places, "calls under way")
        self.large = Turns(2, "large requests or replies under way")
        self.keys = Turns(_KEY_LOOK_UPS, "keys to look up")
        self.aside = Budget(_THREADS_ASIDE, "calls that wait for the embedder or for memory")
        self.spooled = Budget(2048 * MIB, "bytes on their way in or out")
        self.waiting_memory = Budget(256 * MIB, "bytes in calls and sockets that wait")
        self.waits = Budget(50_000, "sockets and long polls")
        threads = places + _THREADS_ASIDE + _KEY_LOOK_UPS
        self.threads = ThreadPoolExecutor(threads, thread_name_prefix="vendostore-lane")
        allocator.pin_thresholds()


lanes = per_process(Lanes)


class Visit:
    """The places that one call holds. Its thread may outlive its request, and then takes no more."""

    def __init__(self, subject: Hashable) -> None:
        self.subject = subject
        self.body = b""
        self._charge = Charge(lanes().waiting_memory, subject)
        self._outer = _visit.get()
        self._held: set[Turns] = set()
        self._ended = False
        self._lock = threading.Lock()

    def __enter__(self) -> "Visit":
        _visit.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _visit.set(self._outer)
        self.end()

    def holds(self, lane: Turns) -> bool:
        return lane in self._held or (self._outer is not None and self._outer.holds(lane))

    async def enter(self, lane: Turns) -> None:
        await lane.take(self.subject)
        self._keep(lane)

    def enter_blocking(self, lane: Turns, *, returning: bool = False) -> None:
        lane.take_blocking(self.subject, returning=returning)
        self._keep(lane)

    def leave(self, lane: Turns) -> None:
        with self._lock:
            if lane not in self._held:
                return
            self._held.remove(lane)
        lane.give_back(self.subject)
        if lane is lanes().large:
            lanes().threads.submit(allocator.give_back_free_memory)

    def prepare_to_wait(self) -> None:
        """Count the request as memory that waits, so that a long wait keeps no large place from others."""
        with self._lock:
            if self._ended or self._charge.amount or not self.body:
                return
            cost = 2 * len(self.body) + _VALUE_BYTES * self.body.count(b",")
            if fits := self._charge.budget.fits(self.subject, cost):
                self._charge.set(cost)
        if len(self.body) <= LARGE_BYTES and not fits:
            raise self._charge.budget.refusal(self.subject)
        if len(self.body) > LARGE_BYTES and fits:
            self.leave(lanes().large)

    def end(self) -> None:
        with self._lock:
            self._ended, self.body = True, b""
            self._charge.set(0)
        for lane in list(self._held):
            self.leave(lane)

    def _keep(self, lane: Turns) -> None:
        self._held.add(lane)
        if self._ended:
            self.leave(lane)


_visit: contextvars.ContextVar[Visit | None] = contextvars.ContextVar("vendostore_visit", default=None)


@contextlib.contextmanager
def acting_for(subject: Hashable) -> Iterator[None]:
    """In this block, and in the tasks that it starts, the stores' async methods take the subject's turns."""
    token = dispatcher.set(functools.partial(run, lanes().database, subject))
    try:
        yield
    finally:
        dispatcher.reset(token)


async def run(lane: Turns, subject: Hashable, work: Callable[[], Result]) -> Result:
    """Run `work` in the subject's turn. The place is held until it ends, even if the caller has left."""
    visit, context = Visit(subject), contextvars.copy_context()
    context.run(_visit.set, visit)
    await visit.enter(lane)
    job = lanes().threads.submit(context.run, work)
    job.add_done_callback(lambda _: visit.end())
    return await asyncio.wrap_future(job)


def on_thread(work: Callable[[], Result]) -> Awaitable[Result]:
    """For a call that has been admitted."""
    return asyncio.get_running_loop().run_in_executor(lanes().threads, contextvars.copy_context().run, work)


@contextlib.contextmanager
def aside() -> Iterator[None]:
    """Wait for something else than the database, with no connection, and leave the lane to others."""
    release()
    visit = _visit.get()
    if visit is None or not visit.holds(lanes().database):
        yield
        return
    with lanes().aside.holding_one(visit.subject):
        visit.prepare_to_wait()
        visit.leave(lanes().database)
        yield
        visit.enter_blocking(lanes().database, returning=True)


def lacks_room() -> bool:
    """Whether this is a served call that must `make_room` before it loads more than `LARGE_BYTES`."""
    visit = _visit.get()
    return visit is not None and not visit.holds(lanes().large)


def make_room() -> None:
    """Wait until few large payloads are in memory. The call keeps that place until it ends."""
    visit = _visit.get()
    if visit is not None and lacks_room():
        with aside():
            visit.enter_blocking(lanes().large)
        lanes().spooled.require_room(visit.subject)
