"""Django's connection to our database: borrowing it, running SQL on it and giving it back."""

import functools
import logging
import os
import threading
from collections.abc import Callable, Mapping
from importlib import resources
from typing import Any, ParamSpec, TypeVar

import psycopg
from django import db
from django.conf import settings
from django.core.signals import request_finished, request_started
from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.dispatch import receiver

from vendostore.contract.errors import Unavailable
from vendostore.core.conf import conf
from vendostore.core.utc import times_in_utc

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

logger = logging.getLogger("vendostore")


class _ThreadState(threading.local):
    in_request = False
    # Set during a call, which then need not look it up again and again.
    borrowed: BaseDatabaseWrapper | None = None
    # The caller's own open connection may hold cursors or locks, so it is not ours to close.
    callers_connection = False


_thread = _ThreadState()


@receiver([request_started, request_finished])
def _track_requests(signal: object, **_: Any) -> None:
    _thread.in_request = signal is request_started


def connection() -> BaseDatabaseWrapper:
    return _thread.borrowed or connections[conf().database]


def _leave_connections_to_parent() -> None:
    """Two processes on one socket would read each other's rows, so a forked child opens its own."""
    if not settings.configured:
        return
    _thread.borrowed = None
    wrapper: Any = connection()
    _inherited.append(getattr(wrapper, "_connection_pools", {}).pop(wrapper.alias, None))
    if wrapper.connection is not None:
        _inherited.append(wrapper)
        del connections[wrapper.alias]


# Kept, so that nothing tidies up what the parent is still using.
_inherited: list[object] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_connections_to_parent)


def atomic() -> transaction.Atomic:
    return transaction.atomic(using=conf().database)


def on_commit(callback: Callable[[], object]) -> None:
    transaction.on_commit(callback, using=conf().database, robust=True)


def in_transaction() -> bool:
    wrapper = connection()
    return wrapper.in_atomic_block or (wrapper.connection is not None and not wrapper.autocommit)


def release() -> None:
    """Give the connection back before slow work, unless the caller is using it."""
    if not _thread.callers_connection and not in_transaction():
        connection().close()


def borrowing(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Wrap code that uses the database: outages become `Unavailable`, and the connection goes back."""

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if _thread.borrowed:
            return function(*args, **kwargs)
        wrapper = _thread.borrowed = connection()
        _thread.callers_connection = wrapper.connection is not None and not _thread.in_request
        try:
            with times_in_utc(wrapper):
                return function(*args, **kwargs)
        except (db.OperationalError, db.InterfaceError) as error:
            _drop_dead_connections(wrapper, error)
            raise Unavailable("The database did not answer. Try again.") from error
        finally:
            try:
                if not _thread.in_request:
                    release()
            finally:
                _thread.borrowed, _thread.callers_connection = None, False

    return call


def _drop_dead_connections(wrapper: BaseDatabaseWrapper, error: Exception) -> None:
    # Later lines of a database error can quote the row.
    logger.warning("The database did not answer: %s", str(error).partition("\n")[0])
    if not wrapper.in_atomic_block:
        wrapper.close()
    if pool := getattr(wrapper, "pool", None):
        # After a restart each pooled connection would otherwise fail one call.
        pool.check()


@functools.cache
def load_sql(package: str, name: str) -> str:
    """The text of `<package>/sql/<name>.sql`, without its comment lines."""
    text = (resources.files(package) / "sql" / f"{name}.sql").read_text(encoding="utf-8")
    return "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("--"))


def rows(sql: str, params: Mapping[str, Any] | None = None, *, binary: bool = False) -> list[tuple[Any, ...]]:
    """Run one statement and fetch its rows, if it has any.

    Values are bound by the server, so payloads are neither escaped nor part of the statement's text.
    `%(name)b` sends one in binary, and `binary` asks for the results so.
    """
    wrapper = connection()
    wrapper.ensure_connection()
    with wrapper.wrap_database_errors:
        raw = psycopg.Cursor(wrapper.connection)
        raw.format = psycopg.pq.Format(binary)
        # Django's wrapper keeps query logs, execute wrappers and its check for a broken transaction.
        wrap: Any = wrapper.make_debug_cursor if wrapper.queries_logged else wrapper.make_cursor
        wrap(raw).execute(sql, params)
        return [] if raw.rownumber is None else raw.fetchall()
