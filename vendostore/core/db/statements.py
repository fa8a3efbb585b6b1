"""Running SQL on Django's connection."""

import functools
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.types.datetime import TimestamptzBinaryLoader, TimestamptzLoader

from vendostore.core.db.connections import connection, on_commit
from vendostore.core.db.sql_files import with_installed_names
from vendostore.core.signals import sql_reported

_REPORT = "VS001"


def rows(sql: str, params: Mapping[str, Any] | None = None, *, binary: bool = False) -> list[tuple[Any, ...]]:
    """Run one statement and fetch its rows, if it has any.

    Values are bound by the server, so payloads are neither escaped nor part of the statement's text.
    `%(name)b` sends one in binary, and `binary` asks for the results so.
    """
    wrapper = connection()
    wrapper.ensure_connection()
    reports: list[str] = []

    def collect(notice: psycopg.errors.Diagnostic) -> None:
        if notice.sqlstate == _REPORT:
            reports.append(str(notice.message_primary))

    with wrapper.wrap_database_errors:
        raw = new_cursor(wrapper)
        raw.format = psycopg.pq.Format(binary)
        # Django's wrapper keeps query logs, execute wrappers and its check for a broken transaction.
        wrap: Any = wrapper.make_debug_cursor if wrapper.queries_logged else wrapper.make_cursor
        raw.connection.add_notice_handler(collect)
        try:
            wrap(raw).execute(with_installed_names(sql), params)
        finally:
            raw.connection.remove_notice_handler(collect)
        found = [] if raw.rownumber is None else raw.fetchall()
    # Django has no hooks for a transaction that the caller manages by hand.
    if reports and (wrapper.in_atomic_block or wrapper.autocommit):
        on_commit(functools.partial(_pass_on, reports))
    return found


def _pass_on(reports: list[str]) -> None:
    for report in reports:
        sql_reported.send_robust(None, report=json.loads(report))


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
