"""Running SQL on Django's connection."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.types.datetime import TimestamptzBinaryLoader, TimestamptzLoader

from vendostore.core.db.connections import connection
from vendostore.core.db.sql_files import with_installed_names


def rows(sql: str, params: Mapping[str, Any] | None = None, *, binary: bool = False) -> list[tuple[Any, ...]]:
    """Run one statement and fetch its rows, if it has any.

    Values are bound by the server, so payloads are neither escaped nor part of the statement's text.
    `%(name)b` sends one in binary, and `binary` asks for the results so.
    """
    wrapper = connection()
    wrapper.ensure_connection()
    with wrapper.wrap_database_errors:
        raw = new_cursor(wrapper)
        raw.format = psycopg.pq.Format(binary)
        # Django's wrapper keeps query logs, execute wrappers and its check for a broken transaction.
        wrap: Any = wrapper.make_debug_cursor if wrapper.queries_logged else wrapper.make_cursor
        wrap(raw).execute(with_installed_names(sql), params)
        return [] if raw.rownumber is None else raw.fetchall()


def new_cursor(wrapper: Any) -> psycopg.Cursor[Any]:
    """It gives times in UTC. A host's naive ones are an hour wrong when the clocks go back."""
    cursor = psycopg.Cursor(wrapper.connection)
    if wrapper.timezone is not UTC:
        for loader in (_UtcTextLoader, _UtcBinaryLoader):
            cursor.adapters.register_loader("timestamptz", loader)
    return cursor


class _UtcTextLoader(TimestamptzLoader):
    def load(self, data: Buffer) -> datetime:
        return super().load(data).astimezone(UTC)


class _UtcBinaryLoader(TimestamptzBinaryLoader):
    def load(self, data: Buffer) -> datetime:
        return super().load(data).astimezone(UTC)
