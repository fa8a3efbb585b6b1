"""Whether the database and this code belong together."""

import enum
import functools
import pkgutil
from importlib import import_module

from vendostore.contract.errors import Unavailable
from vendostore.core.conf import conf
from vendostore.core.db.connections import connection
from vendostore.core.db.sql_files import functions_of
from vendostore.core.db.statements import rows
from vendostore.core.domains import Domain, domains

# A migration with this ending only adds what older code can ignore, so that code may still start.
ADDITIVE = "_additive"

_INSTALLED = (
    "SELECT proname::text FROM pg_proc WHERE proname ^@ 'vendostore_' AND pg_function_is_visible(oid)"
)

_current_databases: set[tuple[str, str]] = set()


class Version(enum.IntEnum):
    """The database, seen from this code. Of several apps, the highest counts."""

    CURRENT = enum.auto()
    # An app has never been migrated here.
    EMPTY = enum.auto()
    OLDER = enum.auto()
    NEWER = enum.auto()


def database_version() -> Version:
    installed = installed_functions()
    return max(_version_of(domain, applied, installed) for domain, applied in _applied_migrations().items())


def refusal(version: Version) -> str:
    if version is Version.NEWER:
        return (
            "The database was upgraded by a newer vendostore, and this older one cannot use it. "
            "Upgrade vendostore here too."
        )
    state = "has no tables for" if version is Version.EMPTY else "was last migrated for another release of"
    alias = "" if conf().database == "default" else f" --database {conf().database}"
    return (
        f"The database {state} vendostore. Read CHANGELOG.md, then run `vendostore migrate` or, in your own "
        f"Django project, `manage.py migrate{alias}`."
    )


def require_current() -> None:
    """Looks once in a process. A half-migrated database would otherwise read as half empty."""
    wrapper = connection()
    database = wrapper.alias, wrapper.settings_dict["NAME"]
    if database not in _current_databases:
        if (version := database_version()) is not Version.CURRENT:
            raise Unavailable(refusal(version), reason="wrong_version")
        _current_databases.add(database)


def forget() -> None:
    _current_databases.clear()


def has_all_migrations(domain: Domain) -> bool:
    return _migrations_of(domain) <= _applied_migrations()[domain]


def installed_functions() -> set[str]:
    return {name for (name,) in rows(_INSTALLED)}


def _version_of(domain: Domain, applied: set[str], installed: set[str]) -> Version:
    known = _migrations_of(domain)
    if any(not name.endswith(ADDITIVE) for name in applied - known):
        return Version.NEWER
    if not applied:
        return Version.EMPTY
    has_functions = all(function.name in installed for function in functions_of(domain.name))
    if has_functions and known <= applied:
        return Version.CURRENT
    return Version.NEWER if applied - known else Version.OLDER


def _applied_migrations() -> dict[Domain, set[str]]:
    recorded = rows("SELECT to_regclass('django_migrations') IS NOT NULL")[0][0]
    applied = rows("SELECT app, name FROM django_migrations") if recorded else []
    return {domain: {name for app, name in applied if app == domain.label} for domain in domains()}


@functools.cache
def _migrations_of(domain: Domain) -> set[str]:
    """By file name: loading them all would slow every start."""
    package = import_module(f"{domain.name}.migrations")
    return {module.name for module in pkgutil.iter_modules(package.__path__)}
