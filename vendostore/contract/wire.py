"""Values as they travel over HTTP and sockets."""

import dataclasses
import functools
import json
from datetime import UTC, datetime
from urllib.parse import unquote_to_bytes

from vendostore.contract import codec
from vendostore.contract.errors import invalid

SUBJECT_HEADER = "Vendostore-Subject"
# A write that is sent again under the same one takes effect once.
REQUEST_HEADER = "Vendostore-Request-Id"


def dumps(value: object) -> bytes:
    """JSON in UTF-8. Value types become objects, and times RFC 3339 in UTC."""
    return codec.to_utf8(_encoder.encode(value))


def read_header(value: str | None, name: str) -> str | None:
    """Users' text in a header is percent-encoded UTF-8. `value` is HTTP's Latin-1 text."""
    try:
        return None if value is None else unquote_to_bytes(value.encode("latin-1")).decode()
    except UnicodeError:
        raise invalid(name, "must be percent-encoded UTF-8") from None


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    kind: type = type(value)
    return {name: getattr(value, name) for name in _field_names(kind)}


@functools.cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


_encoder = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":"), default=_plain
)
