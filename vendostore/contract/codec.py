"""The one JSON codec.

It is the standard library's, because that keeps key order, NUL, lone surrogates and big integers.
"""

import functools
import json
from typing import Any

from vendostore.contract.errors import invalid
from vendostore.contract.limits import Limits

JsonObject = dict[str, Any]

_DECODED_TOGETHER = 50
_SCALARS = frozenset({str, int, float, bool, type(None)})
_SLICE = 1 << 18
_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":"))

decode = json.loads


def encode(value: object, field: str, limits: Limits, limit: str = "max_payload_bytes") -> str:
    """A payload as JSON text that PostgreSQL can store and that decodes to an equal value.

    Refuses, by field name, what would not come back the same, and what is past the named size limit.
    """
    check_json(value, field, limits)
    try:
        text = _encoder.encode(value)
    except ValueError:
        raise invalid(field, "holds NaN, infinity or an integer of over 4,300 digits") from None
    if text.isascii():
        limits.enforce(limit, len(text), field)
        return text
    data = to_utf8(text)
    limits.enforce(limit, len(data), field)
    return data.decode()


def decode_all(texts: list[str]) -> list[Any]:
    """A few at a time: that shares their keys, while one huge string would cost fresh pages of memory."""
    values = []
    for start in range(0, len(texts), _DECODED_TOGETHER):
        values += json.loads(f"[{','.join(texts[start : start + _DECODED_TOGETHER])}]")
    return values


def to_utf8(json_text: str) -> bytes:
    # UTF-8 cannot carry a lone surrogate, and Python's escape for one is also JSON's.
    return json_text.encode("utf-8", "backslashreplace")


def parse(data: str | bytes, field: str, limits: Limits, **options: Any) -> Any:
    """Decode JSON that came from outside. Bytes may start with a byte-order mark."""
    try:
        return json.loads(data, **options)
    except RecursionError:
        limits.enforce("max_json_depth", float("inf"), field)
    except ValueError as error:
        raise invalid(field, f"is not valid JSON: {error}") from None


def check_value_count(body: bytes, limits: Limits) -> None:
    """Refuse a body with too many values before it is decoded: `[],` is 3 bytes of text and 70 of memory."""
    if len(body) >= limits.max_body_values:
        parse(body, "body", limits, cls=functools.partial(_ValueCounter, limits))


class _ValueCounter(json.JSONDecoder):
    """A decoder, so that it gets the very text that the real one will."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def decode(self, s: str, *_: Any, **__: Any) -> None:
        # Outside strings, each value but the first follows one of , [ { (so an empty list counts twice).
        text = s.replace("\\\\", "").replace('\\"', "")
        values, in_string = 1, 0
        for start in range(0, len(text), _SLICE):
            pieces = text[start : start + _SLICE].split('"')
            values += sum(map("".join(pieces[in_string::2]).count, ",[{"))
            in_string = (in_string + len(pieces) - 1) % 2
            self._limits.enforce("max_body_values", values, "body", "Send smaller batches.")


def check_json(value: object, field: str, limits: Limits) -> None:
    """Refuse other types than JSON's, and nesting past the limit (which a cycle always is)."""
    _check_children((value,), field, limits, 0)


def _check_children(children: Any, field: str, limits: Limits, depth: int) -> None:
    if depth > limits.max_json_depth:
        limits.enforce("max_json_depth", depth, field)
    for child in children:
        if type(child) in _SCALARS:
            continue
        if isinstance(child, dict):
            for key in child:
                if not isinstance(key, str):
                    raise invalid(field, f"holds a key of type {type(key).__name__}; JSON keys are strings")
            _check_children(child.values(), field, limits, depth + 1)
        elif isinstance(child, list):
            _check_children(child, field, limits, depth + 1)
        elif not isinstance(child, str | int | float):
            raise invalid(field, f"holds a value of type {type(child).__name__}, which is not JSON")
