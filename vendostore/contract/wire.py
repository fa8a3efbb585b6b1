"""Values as they travel over HTTP and sockets."""

import dataclasses
import functools
import json
import typing
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar
from urllib.parse import unquote_to_bytes

from vendostore.contract import codec
from vendostore.contract.errors import invalid

Value = TypeVar("Value")

SUBJECT_HEADER = "Vendostore-Subject"
# A write that is sent again under the same one takes effect once.
REQUEST_HEADER = "Vendostore-Request-Id"


class Encoded(bytes, Generic[Value]):
    """A value that is JSON already."""


def dumps(value: object) -> bytes:
    """JSON in UTF-8. Value types become objects, and times RFC 3339 in UTC."""
    return codec.to_utf8(_encoder.encode(value))


def read_header(value: str | None, name: str) -> str | None:
    """Users' text in a header is percent-encoded UTF-8. `value` is HTTP's Latin-1 text."""
    try:
        return None if value is None else unquote_to_bytes(value.encode("latin-1")).decode()
    except UnicodeError:
        raise invalid(name, "must be percent-encoded UTF-8") from None


def fields_of(value: object) -> dict[str, Any]:
    kind: type = type(value)
    return {name: getattr(value, name) for name in _field_names(kind)}


def field_types(kind: Any) -> dict[str, Any]:
    """The type of each field of a value type. In `Page[Entry]`, `list[Item]` is `list[Entry]`."""
    hints, arguments = typing.get_type_hints(typing.get_origin(kind) or kind), typing.get_args(kind)
    return {
        name: hint[arguments] if getattr(hint, "__parameters__", ()) else hint for name, hint in hints.items()
    }


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    return fields_of(value)


@functools.cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


_encoder = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":"), default=_plain
)
