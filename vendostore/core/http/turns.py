"""The one rule by which subjects share a worker: each may hold only as much as it leaves free.

So one subject alone gets half of anything, a second half of the rest, and a newcomer still finds room.
"""

import asyncio
import contextlib
import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator
from concurrent.futures import Future

from vendostore.contract.errors import Busy

# The longest wait for a place, and for a client to send or read more.
PATIENCE_SECONDS = 20
STALL_SECONDS = 20
_QUEUE_LENGTH = 8_192
_RIGHT_OF_WAY_SECONDS = 0.005
_CROWDED_SECONDS = 1.0

Ticket = Future[None]


class Budget:
    """An amount of something that nobody waits for. `what` names it in a refusal."""

    def __init__(self, total: int, what: str) -> None:
        self.free = total
        self.what = what
        self._held: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def held_by(self, subject: Hashable) -> int:
        return self._held.get(subject, 0)

    def has_room(self, subject: Hashable) -> bool:
        return self.held_by(subject) < self.free

    def fits(self, subject: Hashable, amount: int) -> bool:
        return self.held_by(subject) + amount <= self.free - amount

    def require_room(self, subject: Hashable) -> None:
        if not self.has_room(subject):
            raise self.refusal(subject)

    def refusal(self, subject: Hashable) -> Busy:
        return Busy.of(self.what, is_callers=self.held_by(subject) > 0)

    def add(self, subject: Hashable, amount: int) -> None:
        with self._lock:
            self.free -= amount
            if held := self._held.pop(subject, 0) + amount:
                self._held[subject] = held

    @contextlib.contextmanager
    def holding_one(self, subject: Hashable) -> Iterator[None]:
        self.require_room(subject)
        self.add(subject, 1)
        try:
            yield
        finally:
            self.add(subject, -1)


class Charge:
    """What one holder has taken from a budget."""

    def __init__(self, budget: Budget, subject: Hashable) -> None:
        self.budget, self.subject, self.amount = budget, subject, 0

    def set(self, amount: int) -> None:
        before, self.amount = self.amount, amount
        if amount != before:
            self.budget.add(self.subject, amount - before)


class Turns:
    """Places that subjects wait for, from threads or event loops. The one that holds fewest goes next.

    With `fill`, a subject may take every place. That suits only work that is sure to end soon.
    """

    def __init__(self, places: int, what: str, *, fill: bool = False) -> None:
        self._places, self._queued = Budget(places, what), Budget(_QUEUE_LENGTH, what)
        self._fill = fill
        # The subject, if any, for whose call the queues stand still.
        self._ahead: list[Hashable] = []
        # Until then, a subject with a queue gets half its share.
        self._crowded_until = 0.0
        # In the order of their last turns.
        self._queues: dict[Hashable, deque[Ticket]] = {}
        self._lock = threading.Lock()

    async def take(self, subject: Hashable) -> None:
        if ticket := self.ask(subject):
            with self._withdrawing(subject, ticket):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await asyncio.wrap_future(ticket)
        elif self._queues and not self._ahead:
            # Calls share one interpreter, so a place alone would not make a quiet subject's call quick.
            self._ahead = ahead = [subject]
            self._crowded_until = time.monotonic() + _CROWDED_SECONDS
            asyncio.get_running_loop().call_later(_RIGHT_OF_WAY_SECONDS, self._move_on, ahead)

    def take_blocking(self, subject: Hashable, *, returning: bool = False) -> None:
        """A call that is `returning` has had a place before. It goes first, and is never refused."""
        if ticket := self.ask(subject, returning=returning):
            with self._withdrawing(subject, ticket):
                ticket.result(None if returning else PATIENCE_SECONDS)

    def ask(self, subject: Hashable, *, returning: bool = False) -> Ticket | None:
        """None if the place is the subject's at once, or else a ticket that is done when it is."""
        with self._lock:
            if subject not in self._queues and self._may_start(subject):
                self._places.add(subject, 1)
                return None
            if not returning:
                self._queued.require_room(subject)
            self._queued.add(subject, 1)
            ticket: Ticket = Future()
            queue = self._queues.setdefault(subject, deque())
            (queue.appendleft if returning else queue.append)(ticket)
            return ticket

    def give_back(self, subject: Hashable) -> None:
        self._places.add(subject, -1)
        if not (ahead := self._ahead) or subject in ahead:
            self._move_on(ahead)

    def _move_on(self, ahead: list[Hashable]) -> None:
        """End this right of way, and give the free places to those that wait."""
        ahead.clear()
        called = []
        with self._lock:
            while waiting := [each for each in self._queues if self._may_start(each)]:
                first = min(waiting, key=self._places.held_by)
                ticket = self._dequeue(first, self._queues[first][0])
                if ticket.set_running_or_notify_cancel():
                    self._places.add(first, 1)
                    called.append(ticket)
        for ticket in called:
            ticket.set_result(None)

    def _may_start(self, subject: Hashable) -> bool:
        if self._fill:
            return self._places.free > 0
        if subject in self._queues and time.monotonic() < self._crowded_until:
            return 3 * self._places.held_by(subject) < self._places.free
        return self._places.has_room(subject)

    def _dequeue(self, subject: Hashable, ticket: Ticket) -> Ticket:
        queue = self._queues.pop(subject)
        queue.remove(ticket)
        self._queued.add(subject, -1)
        if queue:
            self._queues[subject] = queue
        return ticket

    @contextlib.contextmanager
    def _withdrawing(self, subject: Hashable, ticket: Ticket) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            with self._lock:
                was_called = not ticket.cancel()
                if ticket in self._queues.get(subject, ()):
                    self._dequeue(subject, ticket)
            if was_called:
                self.give_back(subject)
            if isinstance(error, TimeoutError):
                # So long a wait means that calls do not end, which is no fault of the caller's.
                raise Busy.of(self._places.what, is_callers=False) from None
            raise
