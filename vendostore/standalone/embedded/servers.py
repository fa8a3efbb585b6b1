"""Makes this process a user of a home's servers, which run for as long as they have one."""

import fcntl
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO

import psycopg
from psycopg import errors, sql

from vendostore.contract.forks import at_fork
from vendostore.standalone.embedded import cluster, locks, programs
from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.home import DATABASE, PORT, ROLE, Home
from vendostore.standalone.embedded.interpreter import run_module
from vendostore.standalone.embedded.privacy import make_private_folder, server_id

_START_SECONDS = 300.0  # recovery after a crash may replay a gigabyte of log
_SUPERVISOR_STARTS = 3

# A forked child inherits these shared locks, and so is a user in its own right.
_memberships: dict[Home, FileIO] = {}
_checked_at: dict[Home, float] = {}
_mutex = threading.Lock()
# A fork in the middle of a start would copy the supervisor's lock into a process that never frees it.
at_fork(before=_mutex.acquire, after_in_parent=_mutex.release, after_in_child=_mutex.release)


def attach(home: Home, *, recheck_after: float = 0.0) -> None:
    """Use the home's servers until this process ends, installing and starting them if needed.

    Returns once both accept connections and the database exists, or raises `EmbeddedError`. Later calls
    only check that the supervisor lives, and replace it if not; they skip even that for `recheck_after`
    seconds after a check.
    """
    if home in _memberships:
        now = time.monotonic()
        if now - _checked_at.get(home, 0.0) < recheck_after:
            return
        if home.pid("supervisor"):
            _checked_at[home] = now
            return
    with _mutex, home.writing():
        make_private_folder(home.run, os.geteuid())
        membership = locks.open_lock(home.lock("users"))
        try:
            fcntl.flock(membership, fcntl.LOCK_SH)  # waits out a stop that has begun
            _bring_up(home)
        except BaseException:
            membership.close()
            raise
        earlier = _memberships.get(home)
        _memberships[home] = membership
        if earlier:
            earlier.close()


def detach(home: Home) -> None:
    """Stop being a user. If no other is left, the servers stop: see `wait_until_stopped`."""
    with _mutex:
        if membership := _memberships.pop(home, None):
            membership.close()


def wait_until_stopped(home: Home, timeout: float = 60.0) -> None:
    """Return once the servers and their supervisor have ended, or raise `TimeoutError`."""
    for _ in _attempts(timeout):
        if not (home.pid("supervisor") or home.pid("postgres") or home.pid("redis")):
            return
    raise TimeoutError(f"The servers in {home.path} still run after {timeout:g} s.")


def _attempts(seconds: float) -> Iterator[None]:
    start = time.monotonic()
    yield
    while (waited := time.monotonic() - start) < seconds:
        time.sleep(0.01 if waited < 2 else 0.1)
        yield


def _bring_up(home: Home) -> None:
    old_failure = _failure_time(home)
    refusal: object = "another process is still installing or creating it"
    supervisors = 0
    for _ in _attempts(_START_SECONDS):
        supervisors += _start_supervisor_if_absent(home)
        if supervisors > _SUPERVISOR_STARTS:
            raise EmbeddedError(f"The servers' supervisor does not start. {home.log_tail('supervisor')}")
        if home.pid("supervisor"):
            try:
                _ping_redis(home)
                _create_database_if_absent(home)
            except (OSError, psycopg.OperationalError) as error:
                refusal = error
            else:
                return
        if _failure_time(home) != old_failure:
            raise EmbeddedError(home.failure.read_text(errors="replace"))
    raise EmbeddedError(
        f"The store in {home.path} did not start in {_START_SECONDS:g} s: {refusal}. "
        f"See the logs in {home.run}."
    )


def _failure_time(home: Home) -> int | None:
    return home.failure.stat().st_mtime_ns if home.failure.exists() else None


def _start_supervisor_if_absent(home: Home) -> bool:
    # The lock is taken here and handed on, so one process prepares the home and gets its errors first hand.
    with locks.open_lock(home.lock("supervisor")) as lock:
        if not locks.try_lock(lock):
            return False
        lock.truncate(0)
        has_data = cluster.holds_data(home)
        executables = programs.install()
        if not has_data:
            cluster.create(home, executables, lock)
        with suppress(OSError):  # a start killed at the wrong moment leaves it empty, and root's
            home.sockets.rmdir()
        make_private_folder(home.sockets, server_id())
        with home.log("supervisor").open("ab") as output:
            run_module("supervisor", home.path, executables, lock=lock, output=output, umask=0o077)
    return True


def _ping_redis(home: Home) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(5)
        connection.connect(str(home.redis_socket))
        connection.sendall(b"PING\r\n")
        if not connection.recv(16).startswith(b"+PONG"):
            raise ConnectionError("Redis does not answer")


def _create_database_if_absent(home: Home) -> None:
    with psycopg.connect(
        host=str(home.sockets), hostaddr="", port=PORT, user=ROLE, dbname="postgres", autocommit=True
    ) as connection:
        if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [DATABASE]).rowcount:
            with suppress(errors.DuplicateDatabase, errors.UniqueViolation):  # another user was faster
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(DATABASE)))
