"""One import under way: it inserts rows in batches, and still knows the line of each."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Model

from vendostore.contract import wire
from vendostore.contract.errors import AlreadyExists, invalid
from vendostore.contract.fields import check_name
from vendostore.contract.limits import MIB
from vendostore.core.db import owner, rows, shard_of

_BATCH_ROWS = 500
_BATCH_BYTES = MIB


class Queued(NamedTuple):
    line: int
    row: dict[str, Any]
    extra: Any


@dataclass(frozen=True, kw_only=True)
class Table:
    model: type[Model]
    # Text or integer columns that tell a batch's rows apart.
    identity: tuple[str, ...]
    # What to say when a unique constraint refuses a row. It may name columns, as in "{public_id!r}".
    conflict: str
    before: Callable[["Loading", Sequence[Queued]], object] | None = None
    # Also gets the new rows' keys.
    after: Callable[["Loading", Sequence[Queued], Sequence[int]], object] | None = None


class Loading:
    def __init__(self, subject: str, *, resume_approved: bool) -> None:
        self.subject = subject
        self.resume_approved = resume_approved
        # The line that an error is about.
        self.line = 0
        # What was not restored as it stood, and how often.
        self.changes: Counter[str] = Counter()
        # How many rows each parent has so far, for those that keep their order in a column.
        self.children: Counter[int] = Counter()
        self._table: Table | None = None
        self._queued: list[Queued] = []
        self._encoded: list[bytes] = []
        self._bytes = 0
        self._parent: tuple[tuple[str, str], tuple[Any, ...]] | None = None

    @property
    def shard(self) -> int:
        return shard_of(self.subject)

    def insert(self, table: Table, row: dict[str, Any], extra: Any = None, extra_bytes: int = 0) -> None:
        """Queue a row of the subject's. Rows get their keys in the file's order."""
        row = {**row, "shard": self.shard}
        if table is not self._table or len(self._queued) >= _BATCH_ROWS or self._bytes >= _BATCH_BYTES:
            self.flush()
        self._table = table
        self._queued.append(Queued(self.line, row, extra))
        self._encoded.append(wire.dumps(row))
        self._bytes += len(self._encoded[-1]) + extra_bytes

    def parent(self, sql: str, name: object, field: str) -> tuple[Any, ...]:
        """The row that `sql` finds for the owner and `%(name)s`. Runs of one name cost one query."""
        wanted = sql, check_name(name, field)
        if self._parent is None or self._parent[0] != wanted:
            self.flush()
            found = rows(sql, {**owner(self.subject), "name": name})
            if not found:
                raise invalid(field, f"names {name!r}, which no earlier line holds")
            self._parent = wanted, found[0]
        return self._parent[1]

    def flush(self) -> None:
        table, queued = self._table, self._queued
        if table is None or not queued:
            return
        batch = b"[%b]" % b",".join(self._encoded)
        self._queued, self._encoded, self._bytes = [], [], 0
        if table.before:
            table.before(self, queued)
        name, columns = table.model._meta.db_table, ", ".join(f'"{column}"' for column in queued[0].row)
        inserted = rows(
            f"INSERT INTO {name} ({columns}) SELECT {columns} "
            f"FROM json_populate_recordset(NULL::{name}, %(batch)s::json) "
            f"ON CONFLICT DO NOTHING RETURNING id, {', '.join(table.identity)}",
            {"batch": batch.decode()},
        )
        unclaimed = {row[1:]: row[0] for row in inserted}
        keys = []
        for line, row, _ in queued:
            if (key := unclaimed.pop(tuple(row[column] for column in table.identity), None)) is None:
                self.line = line
                raise AlreadyExists(table.conflict.format_map(row))
            keys.append(key)
        if table.after:
            table.after(self, queued, keys)
