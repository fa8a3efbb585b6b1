"""Staying usable in a forked child, which inherits its parent's sockets and none of its threads."""

import os
import weakref
from abc import ABC, abstractmethod


class PerProcess(ABC):
    """Holds connections, threads or locks. A forked child forgets its parent's and makes its own."""

    def __init__(self) -> None:
        self._start_afresh()
        _holders.add(self)

    @abstractmethod
    def _start_afresh(self) -> None:
        """Set up empty, without closing anything: the parent is still using it."""


_holders: weakref.WeakSet[PerProcess] = weakref.WeakSet()


def _after_fork() -> None:
    for holder in _holders:
        holder._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
