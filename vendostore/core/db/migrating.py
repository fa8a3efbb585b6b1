"""What Django's `migrate` also does for us: it refuses newer data, and installs the SQL functions."""

from typing import Any

from django.apps import AppConfig
from django.core.management.base import CommandError

from vendostore.core.db import atomic, borrowing, connection, rows, versions
from vendostore.core.db.sql_files import functions_of, hooks_of
from vendostore.core.domains import Domain
from vendostore.core.routers import holds_our_tables

_LOCK_MARKER = """INSERT INTO vendostore_markers AS marker (name, value) VALUES (%(name)s, '')
    ON CONFLICT (name) DO UPDATE SET value = marker.value RETURNING value"""
_SET_MARKER = "UPDATE vendostore_markers SET value = %(value)s, changed_at = now() WHERE name = %(name)s"
_HAS_MARKERS = "SELECT to_regclass('vendostore_markers') IS NOT NULL"


def refuse_newer_data(using: str, **_: Any) -> None:
    if _is_ours(using) and borrowing(versions.database_version, any_version=True)() is versions.Version.NEWER:
        raise CommandError(versions.refusal(versions.Version.NEWER))


def finish(sender: AppConfig, using: str, **_: Any) -> None:
    if isinstance(sender, Domain) and _is_ours(using):
        borrowing(_finish, any_version=True)(sender)


def _is_ours(alias: str) -> bool:
    return holds_our_tables(alias) and connection().vendor == "postgresql"


def _finish(domain: Domain) -> None:
    # A `migrate` of one app, or to an earlier migration, can leave tables that the functions do not fit.
    if versions.has_all_migrations(domain) and rows(_HAS_MARKERS)[0][0]:
        _install_functions(domain)
        domain.after_migrating()


def _install_functions(domain: Domain) -> None:
    """Workers of the release before still call theirs, so only those from before that are dropped."""
    wanted = dict(functions_of(domain.name))
    marker = {"name": f"{domain.name}.functions"}
    with atomic():
        recorded = rows(_LOCK_MARKER, marker)[0][0]
        latest, _, earlier = (part.split() for part in recorded.partition("\n"))
        for name in sorted(wanted.keys() - versions.installed_functions()):
            rows(wanted[name])
        for hook in hooks_of(domain.name):
            rows(hook)
        if wanted.keys() <= {*latest, *earlier}:
            # The release before has migrated again. Workers of either may be the ones that stay.
            latest = sorted({*latest, *wanted})
        else:
            for name in set(earlier) - {*latest, *wanted}:
                rows(f"DROP FUNCTION IF EXISTS {connection().ops.quote_name(name)}")
            latest, earlier = sorted(wanted), latest
        if (value := f"{' '.join(latest)}\n{' '.join(earlier)}") != recorded:
            rows(_SET_MARKER, {**marker, "value": value})
