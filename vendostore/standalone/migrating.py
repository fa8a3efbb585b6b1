"""Bringing the database up to date, safely when several processes start at once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db.migrations.executor import MigrationExecutor

from vendostore.core.checks import check_packages, check_server, check_settings
from vendostore.core.conf import conf
from vendostore.core.database import atomic, borrowing, connection, rows

logger = logging.getLogger("vendostore")

_SET_UP_LOCK = int.from_bytes(b"vendosto")


@contextmanager
def alone() -> Iterator[None]:
    """One transaction that no other process's set-up overlaps."""
    with atomic():
        rows("SELECT pg_advisory_xact_lock(%(lock)s)", {"lock": _SET_UP_LOCK})
        yield


@borrowing
def migrate_if_needed() -> None:
    _refuse_unfit_set_up()
    executor = MigrationExecutor(connection())
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        with alone():
            call_command("migrate", database=conf().database, interactive=False, verbosity=0)


def _refuse_unfit_set_up() -> None:
    """Nobody runs `migrate` or `check` here by hand, so nobody would see what the checks find."""
    for message in [*check_packages(), *(check_settings() or check_server([conf().database]))]:
        if message.is_serious():
            raise ImproperlyConfigured(f"({message.id}) {message.msg} {message.hint}")
        logger.warning("%s %s", message.msg, message.hint)
