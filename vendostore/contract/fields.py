"""Checks on single arguments. Each returns the value untouched or raises an error that names the field."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any

from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.limits import DAY, Limits

MAX_ID_LENGTH = 255
# The largest integer that every JSON parser reads exactly.
MAX_INTEGER = 2**53 - 1
MAX_TTL_SECONDS = 100 * 365 * DAY

_CONTROL_OR_SURROGATE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# In encoded JSON: the escape of NUL or of a surrogate, unless its backslash is itself escaped.
_UNSTORABLE_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*\\u(?:0000|d[89a-f])")


def check_name(value: object, field: str) -> str:
    """A subject, or another short name that never stands in a URL's path."""
    if not isinstance(value, str) or not 1 <= len(value) <= MAX_ID_LENGTH:
        raise invalid(field, f"must be a string of 1 to {MAX_ID_LENGTH} characters")
    if _CONTROL_OR_SURROGATE.search(value):
        raise invalid(field, "must not hold control characters or lone surrogates")
    return value


def check_subject(value: object, field: str = "subject") -> str:
    subject = check_name(value, field)
    if subject.isspace():
        raise invalid(field, "must not be blank")
    return subject


def check_id(value: object, field: str) -> str:
    name = check_name(value, field)
    if "/" in name or name in (".", ".."):
        raise invalid(field, 'must not hold "/" or be "." or ".."')
    return name


def check_text(value: object, field: str) -> str:
    if not isinstance(value, str):
        raise invalid(field, "must be a string")
    return value


def check_bool(value: object, field: str) -> bool:
    if not isinstance(value, bool):
        raise invalid(field, "must be true or false")
    return value


def check_int(value: object, field: str, minimum: int = 0, maximum: int = MAX_INTEGER) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not minimum <= value <= maximum:
        raise invalid(field, f"must be an integer from {minimum:,} to {maximum:,}")
    return value


def check_number(value: object, field: str, minimum: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= MAX_INTEGER:
        raise invalid(field, "must be a finite number")
    if value < minimum:
        raise invalid(field, f"must be at least {minimum}")
    return value


def check_ttl(value: object) -> float:
    seconds = check_number(value, "ttl_seconds")
    if not 0 < seconds <= MAX_TTL_SECONDS:
        raise invalid("ttl_seconds", "must be more than 0 and at most 100 years")
    return seconds


def check_choice(value: object, field: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise invalid(field, f"must be one of {', '.join(choices)}")
    return value


def check_object(value: object, field: str) -> JsonObject:
    if not isinstance(value, dict):
        raise invalid(field, "must be a JSON object")
    return value


def check_keys(value: object, field: str, known: Collection[str], required: Collection[str]) -> JsonObject:
    """An object with no unknown key and no missing one. An empty `field` means the request itself."""
    given = check_object(value, field or "body")
    prefix = f"{field}." if field else ""
    for key in given:
        if key not in known:
            expected = ", ".join(known) or "none"
            raise invalid(f"{prefix}{key!s:.100}", f"is not a known field (known: {expected})")
    for key in required:
        if key not in given:
            raise invalid(prefix + key, "is required")
    return given


def check_batch(value: object, field: str, limits: Limits) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise invalid(field, "must be a list")
    limits.enforce("max_batch_items", len(value), field, "Send smaller batches.")
    return value


def check_distinct(ids: Sequence[str], field: str) -> None:
    seen = set()
    for each in ids:
        if each in seen:
            raise invalid(field, f"holds {each!r} more than once")
        seen.add(each)


def check_page_size(value: object, field: str, limits: Limits, minimum: int = 1) -> int:
    """A `limit` or a `k`. None means as many as allowed."""
    if value is None:
        return limits.max_page_items
    size = check_int(value, field, minimum)
    limits.enforce("max_page_items", size, field)
    return size


def encode_metadata(value: object, field: str, limits: Limits) -> str:
    """Metadata or a filter as JSON text that `jsonb` accepts. None means the empty object."""
    given = {} if value is None else check_object(value, field)
    text = codec.encode(given, field, limits, "max_metadata_bytes")
    if "\\u" in text and _UNSTORABLE_ESCAPE.search(text):
        raise invalid(field, "must not hold NUL or lone surrogates, which PostgreSQL cannot search")
    return text


def storable(text: str) -> str:
    """A copy fit for a text column, a tokenizer or a page: NUL and lone surrogates become U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)
