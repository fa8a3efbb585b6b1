"""LangGraph's filters: their exact meaning, and metadata with which the store can narrow a search first.

An item's metadata holds a token for each field of its value, at any depth. The conditions made here pass
every item that matches, and seldom one that does not. `passes` has the last word.
"""

import hashlib
import json
import math
from collections.abc import Iterator
from typing import Any

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import storable
from vendostore.contract.filters import RANGES

_OPERATORS = ("$eq", "$ne", *RANGES)
_MAX_FIELDS = 100
_MAX_NARROWED_FIELDS = 10
# How much of a string or a path stays legible, and so comparable.
_HEAD = 40
_LAST_CHARACTER = "\U0010ffff"

Path = tuple[str, ...]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def check_filter(wanted: Any) -> None:
    """Refuse an unknown operator now, whether or not an item would ever reach it."""
    if _is_operators(wanted):
        for name, operand in wanted.items():
            if name not in _OPERATORS:
                raise invalid(f"filter.{name}", f"is not an operator (known: {', '.join(_OPERATORS)})")
            if name in RANGES and not isinstance(operand, str | int | float):
                raise invalid(f"filter.{name}", "must be a number or a string")
    elif isinstance(wanted, dict | list):
        for part in wanted.values() if isinstance(wanted, dict) else wanted:
            check_filter(part)


def passes(value: JsonObject, filter: JsonObject) -> bool:
    """An absent field counts as null, and an object matches on the fields that the filter names."""
    return all(_matches(value.get(name), wanted) for name, wanted in filter.items())


def tokens_of(value: JsonObject) -> JsonObject | None:
    """The metadata that `narrowing` tests, or None for a value that it cannot stand for."""
    tokens: JsonObject = {}
    for count, (path, field) in enumerate(_fields(value, ())):
        if count == _MAX_FIELDS or (isinstance(field, str) and not _is_comparable(field)):
            return None
        tokens[_name("=", path)] = _token(field)
        if (number := _number(field)) is not None:
            tokens[_name("#", path)] = number
    return tokens


def narrowing(filter: JsonObject) -> JsonObject:
    """A filter in vendostore's grammar, over `tokens_of`."""
    found: JsonObject = {}
    for name, operator, operand in _conditions(filter, ()):
        if name in found or len(found) < _MAX_NARROWED_FIELDS:
            found.setdefault(name, {})[operator] = operand
    return found


def _matches(field: Any, wanted: Any) -> bool:
    if _is_operators(wanted):
        return all(_holds(field, name, operand) for name, operand in wanted.items())
    if isinstance(wanted, dict):
        return isinstance(field, dict) and passes(field, wanted)
    if isinstance(wanted, list):
        return isinstance(field, list) and len(field) == len(wanted) and all(map(_matches, field, wanted))
    return bool(field == wanted)


def _holds(field: Any, name: str, operand: Any) -> bool:
    if name not in RANGES:
        return bool(field == operand) is (name == "$eq")
    if (bound := _number(operand)) is not None:
        return (number := _number(field)) is not None and RANGES[name](number, bound)
    return isinstance(field, str) and isinstance(operand, str) and RANGES[name](field, operand)


def _conditions(filter: JsonObject, parent: Path) -> Iterator[tuple[str, str, Any]]:
    for key, wanted in filter.items():
        path = (*parent, key)
        if _is_operators(wanted):
            for operator, operand in wanted.items():
                yield from _condition(path, operator, operand)
        elif isinstance(wanted, dict):
            yield from _conditions(wanted, path)
        elif not (isinstance(wanted, list) and any(isinstance(each, dict | list) for each in wanted)):
            yield from _condition(path, "$eq", wanted)


def _condition(path: Path, operator: str, operand: Any) -> Iterator[tuple[str, str, Any]]:
    name = _name("=", path)
    if operand is None:
        yield name, "$exists", operator == "$ne"
    elif operator not in RANGES:
        yield name, "$in" if operator == "$eq" else "$nin", [_token(operand)]
    elif (bound := _number(operand)) is not None:
        yield _name("#", path), operator, bound
    elif isinstance(operand, str) and _is_comparable(operand):
        head = f"'{operand[:_HEAD]}"
        yield (name, "$gte", head) if operator in ("$gt", "$gte") else (name, "$lte", head + _LAST_CHARACTER)


def _fields(value: JsonObject, parent: Path) -> Iterator[tuple[Path, Any]]:
    for key, field in value.items():
        if field is not None:
            yield (*parent, key), field
        if isinstance(field, dict):
            yield from _fields(field, (*parent, key))


def _name(kind: str, path: Path) -> str:
    name = ".".join(path)
    is_plain = len(name) <= _HEAD and all(key.isidentifier() for key in path)
    return kind + (name if is_plain else f"~{digest(json.dumps(path))}")


def _token(field: Any) -> str:
    """Equal for exactly the values that Python calls equal. Strings' tokens sort as their heads do."""
    if isinstance(field, str):
        is_whole = len(field) <= _HEAD and _is_comparable(field)
        return f"'{field}" if is_whole else f"'{storable(field[:_HEAD])}{digest(field):>{_HEAD + 1}}"
    text = json.dumps(_with_plain_numbers(field), sort_keys=True)
    return text if len(text) <= _HEAD else f"~{digest(text)}"


def _with_plain_numbers(field: Any) -> Any:
    if isinstance(field, dict):
        return {key: _with_plain_numbers(each) for key, each in field.items()}
    if isinstance(field, list):
        return list(map(_with_plain_numbers, field))
    is_whole = isinstance(field, bool) or (isinstance(field, float) and field.is_integer())
    return int(field) if is_whole else field


def _number(field: Any) -> float | None:
    """LangGraph compares whatever `float` takes, such as "5" and true."""
    try:
        number = float(field)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _is_comparable(text: str) -> bool:
    return storable(text[:_HEAD]) == text[:_HEAD]


def _is_operators(wanted: Any) -> bool:
    return isinstance(wanted, dict) and any(key.startswith("$") for key in wanted)
