"""Times in UTC for our own statements, in a project whose connection would give naive or local ones."""

import contextlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from psycopg.abc import Buffer
from psycopg.types.datetime import TimestamptzBinaryLoader, TimestamptzLoader


class _TextLoader(TimestamptzLoader):
    def load(self, data: Buffer) -> datetime:
        return super().load(data).astimezone(UTC)


class _BinaryLoader(TimestamptzBinaryLoader):
    def load(self, data: Buffer) -> datetime:
        return super().load(data).astimezone(UTC)


def times_in_utc(wrapper: BaseDatabaseWrapper) -> contextlib.AbstractContextManager[None]:
    """A naive time is an hour wrong when the clocks go back, so it cannot be converted afterwards."""
    return contextlib.nullcontext() if wrapper.timezone is UTC else wrapper.execute_wrapper(_load_in_utc)


def _load_in_utc(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    # The host's code can run inside a call of ours, and expects its own kind of time.
    if "vendostore_" in str(sql):
        for loader in (_TextLoader, _BinaryLoader):
            context["cursor"].cursor.adapters.register_loader("timestamptz", loader)
    return execute(sql, params, many, context)
