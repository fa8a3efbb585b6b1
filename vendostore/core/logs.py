"""Keeps errors' own text out of the log: it may quote a payload, a row or a credential."""

import logging
import traceback
from collections.abc import Iterator

from django.core.exceptions import ImproperlyConfigured

from vendostore.core.conf import conf

# Errors whose text is about the set-up, never about the data.
QUOTABLE: list[type[BaseException]] = [ImproperlyConfigured, ImportError]

# Our loggers that report errors. A logger's filter does not reach its children.
_LOGGERS = ("vendostore", "vendostore.elicitation", "vendostore.mcp")


def guard_loggers() -> None:
    """On the loggers and not on a handler, so that it also holds under a host's logging set-up."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(without_error_text)


def without_error_text(record: logging.LogRecord) -> bool:
    """A logging filter. It leaves each error's type and frames."""
    error = record.exc_info[1] if record.exc_info else None
    if error is not None and not conf().log_error_text:
        record.msg = "\n".join([record.getMessage().rstrip(), *_describe(error, set())])
        record.args, record.exc_info, record.exc_text = None, None, None
    return True


def name_of(error: BaseException) -> str:
    """The error's type, and what it says that cannot hold data."""
    kind = type(error)
    name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    if isinstance(error, tuple(QUOTABLE)):
        return f"{name}: {error}"
    if sqlstate := getattr(error, "sqlstate", None):
        return f"{name}: SQLSTATE {sqlstate}"
    return f"{name}: errno {error.errno}" if isinstance(error, OSError) and error.errno else name


def _describe(error: BaseException, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    yield name_of(error)
    yield from (frame.rstrip() for frame in traceback.format_tb(error.__traceback__))
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for cause in (*members, error.__cause__ or error.__context__):
        if cause is not None and id(cause) not in seen:
            yield "Caused by:"
            yield from _describe(cause, seen)
