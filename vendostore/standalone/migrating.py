"""Setting up or upgrading the database, safely when several processes start at once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db.migrations.executor import MigrationExecutor

from vendostore.core.checks import check_packages, check_server, check_settings
from vendostore.core.conf import conf
from vendostore.core.db import atomic, borrowing, connection, rows
from vendostore.core.db.versions import Version, database_version, refusal
from vendostore.standalone import environment

logger = logging.getLogger("vendostore")

_LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'vendosto')})"


@contextmanager
def alone() -> Iterator[None]:
    """One transaction that no other process's set-up or upgrade overlaps."""
    with atomic():
        rows(_LOCK)
        yield


@contextmanager
def alone_in_steps() -> Iterator[None]:
    """As `alone`, for work that commits as it goes. A pooler keeps a lock only within one transaction."""
    borrowing(rows, any_version=True)("SELECT")  # This starts the embedded servers, or names the outage.
    with psycopg.connect(**connection().get_connection_params()) as holder:
        holder.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        holder.execute(_LOCK)
        yield


def prepare_database(*, upgrade: bool = False) -> None:
    """Set up what is empty. A database that other workers may share is upgraded only with `upgrade`."""
    borrowing(_prepare, any_version=True)(upgrade or environment.is_embedded())


def _prepare(may_upgrade: bool) -> None:
    _refuse_unfit_set_up()
    version = database_version()
    if version is Version.NEWER or (version is Version.OLDER and not may_upgrade):
        raise ImproperlyConfigured(refusal(version))
    executor = MigrationExecutor(connection())
    if version is not Version.CURRENT or executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if version is Version.OLDER:
            logger.info("Upgrading the database")
        # A set-up that is killed leaves nothing behind, and an upgrade keeps its progress.
        with alone_in_steps() if version is Version.OLDER else alone():
            call_command("migrate", database=conf().database, interactive=False, verbosity=0)


def _refuse_unfit_set_up() -> None:
    """Nobody runs `migrate` or `check` here by hand, so nobody would see what the checks find."""
    for message in [*check_packages(), *(check_settings() or check_server([conf().database]))]:
        if message.is_serious():
            raise ImproperlyConfigured(f"({message.id}) {message.msg} {message.hint}")
        logger.warning("%s %s", message.msg, message.hint)
