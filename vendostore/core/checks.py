"""System checks. Only `check_server` connects, and it runs only for `migrate` and `check --database`."""

from collections.abc import Collection, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.core.checks import CheckMessage, Error, Warning
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, NotSupportedError, connections, router
from django.db.migrations.loader import MigrationLoader
from psycopg import IsolationLevel

from vendostore.core.conf import conf
from vendostore.core.db import borrowing, connection, rows
from vendostore.core.domains import domains
from vendostore.core.routers import holds_our_tables

OLDEST_POSTGRESQL = 15

_APPS = ("threads", "knowledge", "elicitation")
_STALE_READS = "vendostore locks a row and then reads, which sees the latest data only under READ COMMITTED."
_SERVER = """
SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
    current_setting('default_transaction_isolation'),
    quote_ident(current_user), quote_ident(current_database())
"""
_EXTENSION = """
SELECT string_to_array(coalesce(installed_version, default_version), '.')::int[]
        >= string_to_array(%(oldest)s, '.')::int[],
    installed_version IS NOT NULL,
    EXISTS (
        SELECT FROM pg_extension JOIN pg_namespace space ON space.oid = extnamespace
        WHERE extname = name AND nspname = ANY(current_schemas(true))
    ),
    current_setting('is_superuser')::boolean
FROM pg_available_extensions WHERE name = %(name)s
"""


def check_packages(**_: Any) -> list[CheckMessage]:
    ours = Path(__file__).resolve().parents[2]
    return [
        Warning(
            f"{spec.origin} hides vendostore's app {name!r}, which therefore cannot be used.",
            hint="Rename it. If you need no such app of vendostore's, silence this check.",
            id="vendostore.W001",
        )
        for name in _APPS
        if (spec := find_spec(name)) and spec.origin and Path(spec.origin).resolve().parent != ours / name
    ]


def check_settings(**_: Any) -> list[CheckMessage]:
    return [*_unusable_settings()] or [*_isolation_option(), *_routing()]


def check_server(databases: Collection[str] | None = None, **_: Any) -> list[CheckMessage]:
    if not databases or any(_unusable_settings()) or not any(map(holds_our_tables, databases)):
        return []
    # The embedded server is made to fit, and connecting would start it.
    if connection().settings_dict["ENGINE"].startswith("vendostore."):
        return []
    try:
        return borrowing(lambda: list(_server()), any_version=True)()
    except NotSupportedError as error:
        return [_too_old(str(error))]


def _unusable_settings() -> Iterator[CheckMessage]:
    try:
        alias = conf().database
    except ImproperlyConfigured as error:
        yield Error(str(error), hint="Correct the VENDOSTORE setting.", id="vendostore.E002")
        return
    if alias not in connections:
        yield Error(
            f"VENDOSTORE['DATABASE'] is {alias!r}, which is not in DATABASES.",
            hint=f"Add it, or name one of: {', '.join(connections)}.",
            id="vendostore.E003",
        )
    elif connection().vendor != "postgresql":
        yield Error(
            f"The database {alias!r} is not PostgreSQL.",
            hint="Add a PostgreSQL database to DATABASES, and name it in VENDOSTORE['DATABASE'].",
            id="vendostore.E004",
        )


def _isolation_option() -> Iterator[CheckMessage]:
    level = connection().settings_dict["OPTIONS"].get("isolation_level")
    if level in (IsolationLevel.REPEATABLE_READ, IsolationLevel.SERIALIZABLE):
        yield Error(
            f"The database {conf().database!r} sets the level {IsolationLevel(level).name}. {_STALE_READS}",
            hint="Remove OPTIONS['isolation_level'], or name an alias without it in VENDOSTORE['DATABASE'].",
            id="vendostore.E005",
        )


def _routing() -> Iterator[CheckMessage]:
    alias = conf().database
    misrouted = (
        router.db_for_read(model) != alias
        or router.db_for_write(model) != alias
        or not router.allow_migrate_model(alias, model)
        or router.allow_migrate_model(DEFAULT_DB_ALIAS, model) != holds_our_tables(DEFAULT_DB_ALIAS)
        for domain in domains()
        for model in domain.get_models()
    )
    if any(misrouted):
        yield Error(
            f"DATABASE_ROUTERS does not keep vendostore's tables in the database {alias!r}.",
            hint="Put 'vendostore.core.routers.Router' first in DATABASE_ROUTERS.",
            id="vendostore.E006",
        )


def _server() -> Iterator[CheckMessage]:
    version, encoding, isolation, role, name = rows(_SERVER)[0]
    if version < OLDEST_POSTGRESQL:
        yield _too_old(f"PostgreSQL {OLDEST_POSTGRESQL} or later is required (found {version}).")
    if encoding != "UTF8":
        yield Error(
            f"The database {name} is encoded in {encoding}. vendostore needs UTF-8 to store any text.",
            hint="Use one made with: CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0",
            id="vendostore.E008",
        )
    if isolation in ("repeatable read", "serializable"):
        yield Error(
            f"The database {name} defaults to the level {isolation.upper()}. {_STALE_READS}",
            hint=f"Run: ALTER ROLE {role} IN DATABASE {name} "
            "SET default_transaction_isolation = 'read committed'",
            id="vendostore.E005",
        )
    for domain in domains():
        for extension, oldest in domain.extensions.items():
            yield from _extension(extension, oldest, domain.name)
    yield from _skipped_migrations()


def _too_old(problem: str) -> CheckMessage:
    return Error(problem, hint="Upgrade the server.", id="vendostore.E007")


def _extension(name: str, oldest: str, app: str) -> Iterator[CheckMessage]:
    need = f"The app {app!r} needs the PostgreSQL extension {name!r}"
    match rows(_EXTENSION, {"name": name, "oldest": oldest}):
        case []:
            yield Error(
                f"{need}, which the server does not have.",
                hint="Install it on the server. For 'vector', the package is called pgvector.",
                id="vendostore.E009",
            )
        case [(False, _, _, _)]:
            yield Error(
                f"{need} in version {oldest} or later.",
                hint=f"Upgrade its package and, if it is in use, run: ALTER EXTENSION {name} UPDATE",
                id="vendostore.E009",
            )
        case [(_, True, False, _)]:
            yield Error(
                f"{need}, whose schema is not on the search path.",
                hint=f"Add it to the search_path, or run: ALTER EXTENSION {name} SET SCHEMA public",
                id="vendostore.E009",
            )
        # Not an error: managed servers let some ordinary roles create extensions.
        case [(_, False, _, False)]:
            yield Warning(
                f"{need}, which this role may not be allowed to create.",
                hint=f"As a superuser, run in this database: CREATE EXTENSION {name}",
                id="vendostore.W002",
            )


def _skipped_migrations() -> Iterator[CheckMessage]:
    loader = MigrationLoader(connection())
    recorded = {label for label, _ in loader.applied_migrations}
    tables = set(connection().introspection.table_names())
    for label in sorted(recorded & {domain.label for domain in domains()}):
        # By its own migrations: an older release's tables have other names than today's models.
        known = [key for key in loader.applied_migrations if key[0] == label and key in loader.graph.nodes]
        models = loader.project_state(known).models
        made = {model.options["db_table"] for (app, _), model in models.items() if app == label}
        if made and tables.isdisjoint({*made, *(f"{table}_old" for table in made)}):
            migrate = f"migrate --database {conf().database}"
            yield Error(
                f"The migrations of {label!r} are recorded as applied, but a router skipped its tables.",
                hint=f"Run `{migrate} {label} zero --fake --skip-checks`, then `{migrate}`.",
                id="vendostore.E010",
            )
