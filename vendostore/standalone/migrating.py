"""Bringing the database up to date, safely when several processes start at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db.migrations.executor import MigrationExecutor

from vendostore.core.conf import conf
from vendostore.core.database import atomic, borrowing, connection, rows

_SET_UP_LOCK = int.from_bytes(b"vendosto")


@contextmanager
def alone() -> Iterator[None]:
    """One transaction that no other process's set-up overlaps."""
    with atomic():
        rows("SELECT pg_advisory_xact_lock(%(lock)s)", {"lock": _SET_UP_LOCK})
        yield


@borrowing
def migrate_if_needed() -> None:
    executor = MigrationExecutor(connection())
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        with alone():
            call_command("migrate", database=conf().database, interactive=False, verbosity=0)
