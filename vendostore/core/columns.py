"""Building blocks for the apps' models and migrations."""

from datetime import datetime
from typing import Any, Self, TypeVar

from django.db import migrations, models
from django.db.models.functions import Now

from vendostore.contract.fields import MAX_ID_LENGTH
from vendostore.core.conf import conf
from vendostore.core.database import load_sql

Row = TypeVar("Row", bound=models.Model)


class Clock(models.Func):
    """The database's time now. `Now()` stands still while a statement waits for a lock."""

    template = "clock_timestamp()"
    output_field: "models.DateTimeField[datetime, datetime]" = models.DateTimeField()


def span(seconds: float) -> models.Func:
    """An exact length of time. A timedelta is sent as days, and in most zones some have 23 or 25 hours."""
    template = "make_interval(secs => %(expressions)s)"
    return models.Func(models.Value(float(seconds)), template=template, output_field=models.DurationField())


class Rows(models.QuerySet[Row]):
    """Queries that go to the configured database, whatever the host's routers say."""

    @property
    def db(self) -> str:
        return conf().database

    def live(self) -> Self:
        return self.filter(models.Q(expires_at=None) | models.Q(expires_at__gt=Clock()))

    def expired(self) -> Self:
        # The statement's time is stable, so it can use an index.
        return self.filter(expires_at__lte=Now())


def name_field(**options: Any) -> "models.CharField[str, str]":
    """An id or a subject, compared byte for byte."""
    return models.CharField(max_length=MAX_ID_LENGTH, db_collation="C", **options)


def cascade(table: str, column: str, parent: str) -> migrations.RunSQL:
    """A foreign key that PostgreSQL itself cascades, for a field with `DO_NOTHING, db_constraint=False`.

    Django's own cascade loads the children first, and misses one that is being inserted meanwhile.
    """
    name = f"{table}_{column}_fk"
    return migrations.RunSQL(
        f"ALTER TABLE {table} ADD CONSTRAINT {name} FOREIGN KEY ({column}) "
        f"REFERENCES {parent} (id) ON DELETE CASCADE",
        f"ALTER TABLE {table} DROP CONSTRAINT {name}",
    )


def function(package: str, name: str) -> migrations.RunSQL:
    """Install the database function `vendostore_<name>` from `<package>/sql/<name>.sql`."""
    return migrations.RunSQL([load_sql(package, name)], f"DROP FUNCTION vendostore_{name} CASCADE")
