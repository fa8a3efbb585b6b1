"""The database router, for a project that has more than one database."""

from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections, router
from django.db.models import Model

from vendostore.core.conf import conf
from vendostore.core.domains import Domain


class Router:
    """Keeps vendostore's tables in `VENDOSTORE["DATABASE"]`. List it first in `DATABASE_ROUTERS`.

    Other apps' tables stay out of a second database, unless another router allows them there.
    """

    def db_for_read(self, model: type[Model], **hints: Any) -> str | None:
        return conf().database if _is_ours(model._meta.app_label) else None

    db_for_write = db_for_read

    def allow_migrate(self, db: str, app_label: str, **hints: Any) -> bool | None:
        if _is_ours(app_label):
            return holds_our_tables(db)
        if not holds_our_tables(db) or holds_our_tables(DEFAULT_DB_ALIAS):
            return None
        others = (each for each in router.routers if each is not self and hasattr(each, "allow_migrate"))
        return None if any(each.allow_migrate(db, app_label, **hints) for each in others) else False


def holds_our_tables(alias: str) -> bool:
    """Two aliases of one database share a record of migrations, so what one skipped would never be made."""
    return _address(alias) == _address(conf().database)


def _address(alias: str) -> list[str]:
    given = connections.settings.get(alias, {})
    options = given.get("OPTIONS", {})
    # `options` can set a search path, and so select other tables.
    parts = [*map(given.get, ("HOST", "PORT", "NAME")), *map(options.get, ("service", "options"))]
    return [str(part or "") for part in parts]


def _is_ours(app_label: str) -> bool:
    return isinstance(apps.app_configs.get(app_label), Domain)
