"""Borrowing the connection for one call, and leaving it sound however the call ends.

A signal's handler can raise between any two instructions, also inside Django's `atomic` or the pool. That
can leave a transaction which nobody will commit, and which later calls would join. So a call that does not
end in an ordinary way gives up the connection, and PostgreSQL rolls back what was open on it.
"""

import functools
import logging
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from django import db
from django.db import connections
from psycopg.errors import UndefinedColumn, UndefinedFunction, UndefinedTable
from psycopg.pq import TransactionStatus
from psycopg_pool import PoolTimeout

from vendostore.contract.errors import Unavailable, VendostoreError
from vendostore.core.db import versions
from vendostore.core.db.connections import connection, detach_pool, in_transaction, this_thread
from vendostore.core.db.watchdog import watchdog

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

logger = logging.getLogger("vendostore")

_AT_WORK = (TransactionStatus.ACTIVE, TransactionStatus.INTRANS, TransactionStatus.INERROR)
_INTERRUPTED = "A call was interrupted, and the transaction that it left open was rolled back. Try again."


def borrowing(
    function: Callable[Arguments, Result], *, any_version: bool = False
) -> Callable[Arguments, Result]:
    """Wrap code that uses the database: outages become `Unavailable`, and the connection goes back.

    The database must be migrated for this code, unless `any_version` says that the function can do without.
    """

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if unfinished := this_thread.loan:
            if _is_nested():
                return function(*args, **kwargs)
            # A second interrupt cut the clean-up short.
            unfinished.abandon()
            raise Unavailable(_INTERRUPTED)
        loan, already_handling = Loan(), sys.exception()
        try:
            this_thread.loan = loan
            try:
                result = loan.run(functools.partial(function, *args, **kwargs), any_version)
            except Exception as error:
                if interrupt := _interrupt_behind(error, already_handling):
                    raise interrupt from None
                if loan.survives(error):
                    loan.end()
                raise
            if not loan.end():
                raise Unavailable(_INTERRUPTED)
            return result
        finally:
            if this_thread.loan is loan:
                loan.abandon()

    return call


def release() -> None:
    """Give the connection back before slow work, unless the caller is using it."""
    if this_thread.loan:
        this_thread.loan.release()


class Loan:
    """One call's use of the connection. Ending or abandoning it is the last thing that the call does."""

    def __init__(self) -> None:
        self.wrapper: Any = connection()
        self._joined = in_transaction(self.wrapper)
        # The caller's own open connection may hold cursors or locks, so it is not ours to close.
        self._is_callers = self._joined or not (self.wrapper.connection is None or this_thread.in_request)
        self._nesting = self._current_nesting()
        self._needed_rollback = self.wrapper.needs_rollback
        self._releasing = False

    def run(self, work: Callable[[], Result], any_version: bool) -> Result:
        try:
            watchdog.watch(self.wrapper)
            if not any_version:
                versions.require_current()
            return work()
        except (db.OperationalError, db.InterfaceError) as error:
            self._drop_dead_connections(error)
            raise Unavailable("The database did not answer. Try again.") from error
        except db.ProgrammingError as error:
            if isinstance(error.__cause__, UndefinedColumn | UndefinedFunction | UndefinedTable):
                # A newer release may have migrated since we last looked.
                versions.forget()
                if not (any_version or in_transaction(self.wrapper)):
                    versions.require_current()
            raise
        finally:
            watchdog.forget(self.wrapper)

    def survives(self, error: Exception) -> bool:
        """Whether the connection can be trusted. A timeout's signal raises any error, on the main thread."""
        return (
            isinstance(error, VendostoreError | db.Error)
            or self._is_callers
            or threading.current_thread() is not threading.main_thread()
        )

    def release(self) -> None:
        if not self._is_callers and not in_transaction(self.wrapper):
            self._releasing = True
            self.wrapper.close()
            self._releasing = False

    def end(self) -> bool:
        """Give the connection back, if its transactions are as the call found them."""
        if in_transaction(self.wrapper) != self._joined or self._current_nesting() != self._nesting:
            return False
        # Django's flags can disagree with the connection, if the interrupt fell between the two.
        raw = None if self._joined else self.wrapper.connection
        if raw is not None and (not raw.autocommit or raw.pgconn.transaction_status in _AT_WORK):
            return False
        if not this_thread.in_request:
            self.release()
        this_thread.loan = None
        return True

    def abandon(self) -> None:
        wrapper = self.wrapper
        # One that was on its way to the pool is idle, and may be another thread's already.
        if wrapper.connection is not None and not self._releasing:
            wrapper.connection.close()
        if self._joined:
            # The caller's block must still try to commit: that raises, where a rollback would be silent.
            wrapper.in_atomic_block, blocks, savepoints = self._nesting
            del wrapper.atomic_blocks[blocks:], wrapper.savepoint_ids[savepoints:]
            wrapper.needs_rollback = self._needed_rollback
        else:
            if connections[wrapper.alias] is wrapper:
                del connections[wrapper.alias]
            # The pool may have lost count of a connection.
            if pool := detach_pool(wrapper):
                threading.Thread(target=_retire, args=[pool], name="vendostore-pool", daemon=True).start()
        this_thread.loan = None

    def _current_nesting(self) -> tuple[bool, int, int]:
        return self.wrapper.in_atomic_block, len(self.wrapper.atomic_blocks), len(self.wrapper.savepoint_ids)

    def _drop_dead_connections(self, error: Exception) -> None:
        # Later lines of a database error can quote the row.
        logger.warning("The database did not answer: %s", str(error).partition("\n")[0])
        if not self.wrapper.in_atomic_block:
            self.wrapper.close()
        cause = error.__cause__
        # Class 57P is the server's shutdown. After a restart each pooled connection would fail one call.
        was_lost = (getattr(cause, "sqlstate", None) or "57P").startswith("57P") and not isinstance(
            cause, PoolTimeout
        )
        if was_lost and (pool := getattr(self.wrapper, "pool", None)):
            pool.drain()


def _interrupt_behind(error: BaseException, already_handling: BaseException | None) -> BaseException | None:
    """Django's clean-up after an interrupt can fail, and its error would swallow the user's Ctrl-C."""
    while (earlier := error.__context__) is not None and earlier is not already_handling:
        if isinstance(earlier, KeyboardInterrupt | SystemExit):
            return earlier
        error = earlier
    return None


def _is_nested() -> bool:
    """Whether the caller runs inside another borrowing call. A flag could outlive an interrupted one."""
    frame = sys._getframe(1)
    borrower = frame.f_code
    while outer := frame.f_back:
        if outer.f_code is borrower:
            return True
        frame = outer
    return False


def _retire(pool: Any) -> None:
    """Closing a pool fails the threads that wait in it, so let them be served first."""
    while pool.get_stats().get("requests_waiting"):
        time.sleep(0.05)
    pool.close()
