"""Staying usable in a forked child, which inherits its parent's sockets and locks and none of its threads."""

import functools
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

Made = TypeVar("Made")


def at_fork(**hooks: Callable[[], object]) -> None:
    """As `os.register_at_fork`, which Windows lacks."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def per_process(make: Callable[..., Made]) -> "functools._lru_cache_wrapper[Made]":
    """As `functools.cache`, but a forked child makes its own."""
    cached = functools.cache(make)
    at_fork(after_in_child=cached.cache_clear)
    return cached


class PerProcess(ABC):
    """Holds connections, threads or locks. A forked child forgets its parent's and makes its own."""

    def __init__(self) -> None:
        self._start_afresh()
        _holders.add(self)

    @abstractmethod
    def _start_afresh(self) -> None:
        """Set up empty, without closing anything: the parent is still using it."""


_holders: weakref.WeakSet[PerProcess] = weakref.WeakSet()


def _start_all_afresh() -> None:
    for holder in _holders:
        holder._start_afresh()


at_fork(after_in_child=_start_all_afresh)
