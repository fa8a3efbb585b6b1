"""A migration that moves an app's rows to new tables, with progress, and can be run again after a kill.

Migrations call this, so what it does to the tables must stay as it is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import migrations, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState
from tqdm import tqdm

_BATCH_ROWS = 10_000


@dataclass(frozen=True)
class Table:
    """A new table. It takes the columns that it shares with `source`, which SQL here calls `old`."""

    model: str
    source: str | None = None
    computed: Mapping[str, str] = field(default_factory=dict)
    # Joins, or a condition, to follow `FROM <source> old`.
    tail: str = ""
    # A unique, indexed column of both tables. Rows are copied in its order.
    order: str = "id"
    # Columns that name a row of another table, which takes this one with it when it is deleted.
    parents: Mapping[str, str] = field(default_factory=dict)
    # The primary key, which Django's models cannot state. None leaves a global table's as it is.
    key: str | None = "id, shard"


class Rebuild(Operation):
    """`changes` alter only the models. The statements `first` and `last` run before and after the copy.

    Its migration must not be atomic. The sources are renamed first, so old workers fail and change nothing.
    """

    reversible = reduces_to_sql = False

    def __init__(
        self,
        changes: Sequence[Operation],
        tables: Sequence[Table],
        first: Sequence[str] = (),
        last: Sequence[str] = (),
    ) -> None:
        self.changes, self.tables, self.first, self.last = changes, tables, first, last

    def describe(self) -> str:
        return f"Move to new tables: {', '.join(table.model for table in self.tables)}"

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        migrations.SeparateDatabaseAndState(state_operations=self.changes).state_forwards(app_label, state)

    def database_forwards(
        self,
        app_label: str,
        schema_editor: BaseDatabaseSchemaEditor,
        from_state: ProjectState,
        to_state: ProjectState,
    ) -> None:
        database = schema_editor.connection
        models = [to_state.apps.get_model(app_label, table.model) for table in self.tables]
        if not self.allow_migrate_model(database.alias, models[0]):
            return
        sources = list(dict.fromkeys(table.source for table in self.tables if table.source))
        # Each of the three steps commits whole, and the tables show which are done.
        if not _exists(database, models[0]._meta.db_table):
            self._create(database, models, sources)
        if _exists(database, f"{sources[0]}_old"):
            for table, model in zip(self.tables, models, strict=True):
                if table.source:
                    _copy(database, table, model)
            self._finish(database, models, sources)

    def _create(self, database: Any, models: Sequence[Any], sources: Sequence[str]) -> None:
        with database.schema_editor() as editor:
            for name in sources:
                editor.execute(f"ALTER TABLE {name} RENAME TO {name}_old")
            for table, model in zip(self.tables, models, strict=True):
                editor.create_model(model)
                if key := table.key:
                    name = model._meta.db_table
                    editor.execute(f"ALTER TABLE {name} DROP CONSTRAINT {name}_pkey, ADD PRIMARY KEY ({key})")
            editor.deferred_sql += self.first

    def _finish(self, database: Any, models: Sequence[Any], sources: Sequence[str]) -> None:
        with transaction.atomic(using=database.alias):
            for table, model in zip(self.tables, models, strict=True):
                name = model._meta.db_table
                for column, parent in table.parents.items():
                    # Django's own cascade loads the children first, and misses one inserted meanwhile.
                    _run(
                        database,
                        f"ALTER TABLE {name} ADD CONSTRAINT {name}_{column}_fk FOREIGN KEY ({column}, shard) "
                        f"REFERENCES {parent} (id, shard) ON DELETE CASCADE",
                    )
                if model._meta.auto_field:
                    sequence = f"pg_get_serial_sequence('{name}', 'id')"
                    _run(database, f"SELECT setval({sequence}, max(id)) FROM {name}")
            for statement in (*self.last, f"DROP TABLE {', '.join(f'{name}_old' for name in sources)}"):
                _run(database, statement)


def _copy(database: Any, table: Table, model: Any) -> None:
    target, source, order = model._meta.db_table, f"{table.source}_old", table.order
    with database.cursor() as cursor:
        in_source = {each.name for each in database.introspection.get_table_description(cursor, source)}
    shared = [each.column for each in model._meta.concrete_fields if each.column in in_source]
    values = {**{column: f'old."{column}"' for column in shared}, **table.computed}
    columns = ", ".join(f'"{column}"' for column in values)
    total, done = (_run(database, f"SELECT count(*) FROM {name}")[0] for name in (source, target))
    if not total:
        return

    # A killed run's last batch may still be under way, so this waits for it.
    with transaction.atomic(using=database.alias):
        _run(database, f"LOCK TABLE {target} IN SHARE MODE")
        last = _run(database, f"SELECT (SELECT {order} FROM {target} ORDER BY 1 DESC LIMIT 1)")[0]
    with tqdm(desc=f"Upgrading {target}", total=total, initial=done, unit=" rows", delay=1) as progress:
        while True:
            later = "true" if last is None else f"{order} > %(last)s"
            batch = f"SELECT * FROM {source} WHERE {later} ORDER BY {order} LIMIT {_BATCH_ROWS}"
            with transaction.atomic(using=database.alias):
                last, count = _run(
                    database,
                    f"WITH batch AS MATERIALIZED ({batch}), copied AS ("
                    f"INSERT INTO {target} ({columns}) SELECT {', '.join(values.values())} "
                    f"FROM batch old {table.tail}) "
                    f"SELECT (SELECT {order} FROM batch ORDER BY 1 DESC LIMIT 1), count(*) FROM batch",
                    {"last": last},
                )
            progress.update(count)
            if count < _BATCH_ROWS:
                break
    _run(database, f"ANALYZE {target}")


def _exists(database: Any, table: str) -> bool:
    return bool(_run(database, f"SELECT to_regclass('{table}') IS NOT NULL")[0])


def _run(database: Any, sql: str, params: Mapping[str, Any] | None = None) -> Any:
    with database.cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchone() if cursor.description else None
