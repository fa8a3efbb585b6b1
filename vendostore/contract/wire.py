"""Values as they travel over HTTP and sockets."""

import dataclasses
import functools
import json
from datetime import UTC, datetime

from vendostore.contract import codec

SUBJECT_HEADER = "Vendostore-Subject"


def dumps(value: object) -> bytes:
    """JSON in UTF-8. Value types become objects, and times RFC 3339 in UTC."""
    return codec.to_utf8(_encoder.encode(value))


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
