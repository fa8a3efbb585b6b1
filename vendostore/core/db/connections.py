"""Django's connection to our database, and its transactions."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.signals import request_finished, request_started
from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.dispatch import receiver

from vendostore.contract.forks import at_fork
from vendostore.core.conf import conf

if TYPE_CHECKING:
    from vendostore.core.db.borrowing import Loan


class _ThreadState(threading.local):
    in_request = False
    # Set during a call, which then need not look the connection up again and again.
    loan: "Loan | None" = None


this_thread = _ThreadState()


@receiver([request_started, request_finished])
def _track_requests(signal: object, **_: Any) -> None:
    this_thread.in_request = signal is request_started


def connection() -> BaseDatabaseWrapper:
    loan = this_thread.loan
    return loan.wrapper if loan else connections[conf().database]


def atomic() -> transaction.Atomic:
    return transaction.atomic(using=conf().database)


def on_commit(callback: Callable[[], object]) -> None:
    transaction.on_commit(callback, using=conf().database, robust=True)


def in_transaction(wrapper: BaseDatabaseWrapper | None = None) -> bool:
    wrapper = wrapper or connection()
    return wrapper.in_atomic_block or (wrapper.connection is not None and not wrapper.autocommit)


def detach_pool(wrapper: BaseDatabaseWrapper) -> Any:
    """Take the pool, if there is one, from Django, which makes another when it next connects."""
    return getattr(wrapper, "_connection_pools", {}).pop(wrapper.alias, None)


def _leave_connections_to_parent() -> None:
    """Two processes on one socket would read each other's rows, so a forked child opens its own."""
    if not settings.configured:
        return
    this_thread.loan = None
    wrapper = connection()
    _inherited.append(detach_pool(wrapper))
    if wrapper.connection is not None:
        _inherited.append(wrapper)
        del connections[wrapper.alias]


# Kept, so that nothing tidies up what the parent is still using.
_inherited: list[object] = []
at_fork(after_in_child=_leave_connections_to_parent)
