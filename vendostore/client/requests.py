"""From a method's arguments to a request, refusing by name what HTTP would change on the way."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from vendostore.contract import codec
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_id
from vendostore.contract.limits import Limits

# The server enforces its own depth limit. This one only stops a cycle.
_LENIENT = Limits(max_json_depth=400)
_BATCHES = frozenset({"messages", "entries", "tools"})
# Query parameters that are text as it stands. The others are JSON, so "5" never passes for 5.
_TEXT_PARAMETERS = frozenset(
    {"before", "cursor", "id", "identity_key", "kind", "namespace", "owner", "session_id", "status"}
)
# Leaves room for the path in the 64 KiB that httpx and uvicorn allow a URL.
_MAX_QUERY_LENGTH = 60_000
# NaN goes out as it is, and the server refuses it by name.
_encoder = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


def path(template: str, **ids: object) -> str:
    """Checked here because an empty id, or one such as "..", would name another route."""
    return template.format_map({name: quote(check_id(value, name), safe="") for name, value in ids.items()})


def with_query(target: str, parameters: Mapping[str, object]) -> str:
    given = {name: _parameter(name, value) for name, value in parameters.items()}
    query = urlencode(given)
    if len(query) > _MAX_QUERY_LENGTH:
        longest = max(given, key=lambda name: len(given[name]))
        raise invalid(longest, f"is too long for a URL: at most {_MAX_QUERY_LENGTH:,} bytes, percent-encoded")
    return f"{target}{'&' if '?' in target else '?'}{query}" if query else target


def encode_body(fields: Mapping[str, Any]) -> bytes:
    given = {name: _field(name, value) for name, value in fields.items()}
    return _encode(given, "body")


def _field(name: str, value: object) -> object:
    if name in _BATCHES and isinstance(value, list | tuple):
        for number, item in enumerate(value):
            # The store names the fields of an entry or a tool, but a message is opaque to it.
            parts = item.items() if isinstance(item, dict) and name != "messages" else ()
            for key, part in parts:
                codec.check_json(part, f"{name}[{number}].{key}", _LENIENT)
            if not parts:
                codec.check_json(item, f"{name}[{number}]", _LENIENT)
    elif name == "expires_at" and isinstance(value, datetime):
        return value.isoformat()
    else:
        codec.check_json(value, name, _LENIENT)
    return value


def _parameter(name: str, value: object) -> bytes:
    if name not in _TEXT_PARAMETERS:
        return _encode(_field(name, value), name)
    try:
        return str.encode(value)  # type: ignore[arg-type]
    except (TypeError, UnicodeError):
        raise invalid(name, "must be a string with no lone surrogates") from None


def _encode(value: object, field: str) -> bytes:
    try:
        return codec.to_utf8(_encoder.encode(value))
    except ValueError:
        raise invalid(field, "holds an integer of over 4,300 digits") from None
