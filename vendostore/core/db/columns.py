"""Building blocks for the apps' models and migrations."""

from datetime import datetime
from typing import Any, Self, TypeVar

from django.db import migrations, models
from django.db.models.functions import Now

from vendostore.contract.fields import MAX_ID_LENGTH
from vendostore.core.conf import conf
from vendostore.core.db.shards import owner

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

    def of(self, subject: str) -> Self:
        return self.filter(**owner(subject))

    def live(self) -> Self:
        return self.filter(models.Q(expires_at=None) | models.Q(expires_at__gt=Clock()))

    def expired(self) -> Self:
        # The statement's time is stable, so it can use an index.
        return self.filter(expires_at__lte=Now())


def name_field(**options: Any) -> "models.CharField[str, str]":
    """An id or a subject, compared byte for byte."""
    return models.CharField(max_length=MAX_ID_LENGTH, db_collation="C", **options)


class Sharded(models.Model):
    """A table of subjects' data. In the database its primary key and foreign keys also hold `shard`."""

    shard = models.BigIntegerField(help_text="A digest of the subject.")

    class Meta:
        abstract = True


def parent_field(model: type[Row], **options: Any) -> "models.ForeignKey[Any, Any]":
    """The row that this one belongs to. The migration adds the constraint, which PostgreSQL cascades."""
    return models.ForeignKey(model, models.DO_NOTHING, db_constraint=False, db_index=False, **options)


def only_given(field: str) -> models.Q:
    """An index's condition that excludes no row that matters, but keeps out queries that lack this field.

    While a table's statistics say that it is empty, the planner would as soon walk all of any index that
    holds the query's shard or parent.
    """
    return models.Q(**{f"{field}__isnull": False})


def unique_in_shard(name: str, *fields: str, given: str | None = None) -> models.UniqueConstraint:
    """It serves the queries that name the field `given`, by default the first."""
    return models.UniqueConstraint(
        fields=[*fields, "shard"], condition=only_given(given or fields[0]), name=name
    )


def cascade(table: str, column: str, parent: str) -> migrations.RunSQL:
    """A foreign key of the first migrations. An app added later finds the old sessions' table gone."""
    name = f"{table}_{column}_fk"
    add = f"ALTER TABLE {table} ADD CONSTRAINT {name} FOREIGN KEY ({column}) REFERENCES {parent} (id)"
    return migrations.RunSQL(
        [f"DO $$ BEGIN IF to_regclass('{parent}') IS NOT NULL THEN {add} ON DELETE CASCADE; END IF; END $$"],
        f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {name}",
    )
