"""Letting a step's writes share a commit with its checkpoint, which LangGraph saves just after them."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from vendostore.contract.checkpoints import TaskWrite

_LINGER_SECONDS = 0.001


@dataclass(eq=False)
class _Rider:
    writes: Sequence[TaskWrite]
    state: Literal["waiting", "taken", "saved", "left"] = "waiting"


class Riders:
    """One thread's writes that wait for a checkpoint. Nobody returns before their own are stored."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[_Rider] = []
        self._saving = 0

    def ride(self, writes: Sequence[TaskWrite]) -> bool:
        """Whether a checkpoint has saved them. If not, the caller must."""
        rider = _Rider(writes)
        with self._changed:
            self._waiting.append(rider)
            # A run saves one checkpoint at a time, so the next can only come after the one under way.
            self._changed.wait_for(lambda: rider.state != "waiting" or not self._saving)
            if not self._changed.wait_for(lambda: rider.state != "waiting", _LINGER_SECONDS):
                self._waiting.remove(rider)
                return False
            self._changed.wait_for(lambda: rider.state != "taken")
            return rider.state == "saved"

    @contextlib.contextmanager
    def carrying(self, at_most: int) -> Iterator[list[TaskWrite]]:
        """The writes that the block must save with its checkpoint."""
        taken, writes, is_saved = list[_Rider](), list[TaskWrite](), False
        with self._changed:
            self._saving += 1
            while self._waiting and len(writes) + len(self._waiting[0].writes) <= at_most:
                taken.append(rider := self._waiting.pop(0))
                writes += rider.writes
                rider.state = "taken"
        try:
            yield writes
            is_saved = True
        finally:
            with self._changed:
                self._saving -= 1
                for rider in taken:
                    rider.state = "saved" if is_saved else "left"
                self._changed.notify_all()
