"""Metadata filters: their grammar, and the in-memory form that the SQL form is held to."""

import operator
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_bool, encode_metadata
from vendostore.contract.limits import Limits

Filter = JsonObject

RANGES: Mapping[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$ne", "$in", "$nin", *RANGES, "$exists", "$contains")
_MAX_CONDITIONS = 100
_DEFAULT_LIMITS = Limits()


class Condition(NamedTuple):
    """One test on one key. Equality and `$ne` arrive as `$in` and `$nin` with one choice."""

    key: str
    operator: str
    operand: Any


def matches(metadata: Mapping[str, Any], filter: Filter | None) -> bool:
    """Whether `metadata` passes `filter`, exactly as the stores judge it.

    All keys must match. A scalar means equal, a list means any of, and an object holds operators:
    `$ne`, `$in`, `$nin`, `$gt`, `$gte`, `$lt`, `$lte`, `$exists` and `$contains` (a list holds the
    value). An absent key passes only `$ne`, `$nin` and `$exists: false`.
    """
    return satisfies(metadata, parse_filter(filter, _DEFAULT_LIMITS))


def parse_filter(filter: object, limits: Limits) -> list[Condition]:
    """Check a filter and break it into conditions that must all hold."""
    if filter is None:
        return []
    encode_metadata(filter, "filter", limits)
    assert isinstance(filter, dict)
    conditions = []
    for key, wanted in filter.items():
        if not isinstance(wanted, dict):
            wanted = {"$in": wanted if isinstance(wanted, list) else [wanted]}
        elif not wanted:
            raise invalid(f"filter.{key}", "must hold at least one operator")
        conditions += [_condition(key, name, operand) for name, operand in wanted.items()]
    if len(conditions) > _MAX_CONDITIONS:
        raise invalid("filter", f"must hold at most {_MAX_CONDITIONS} conditions")
    return conditions


def satisfies(metadata: Mapping[str, Any], conditions: Sequence[Condition]) -> bool:
    return all(_holds(metadata, *condition) for condition in conditions)


def _condition(key: str, name: str, operand: Any) -> Condition:
    field = f"filter.{key}.{name}"
    if name not in _OPERATORS:
        raise invalid(field, f"is not an operator (known: {', '.join(_OPERATORS)})")
    if name == "$ne":
        name, operand = "$nin", [operand]
    if name in ("$in", "$nin"):
        if not isinstance(operand, list) or any(isinstance(choice, list | dict) for choice in operand):
            raise invalid(field, "takes only strings, numbers, booleans and null, in a list for $in and $nin")
    elif name == "$exists":
        check_bool(operand, field)
    elif name == "$contains":
        if isinstance(operand, list | dict):
            raise invalid(field, "must be a string, a number, a boolean or null")
    elif isinstance(operand, bool) or not isinstance(operand, str | int | float):
        raise invalid(field, "must be a number or a string")
    return Condition(key, name, operand)


def _holds(metadata: Mapping[str, Any], key: str, name: str, operand: Any) -> bool:
    if name == "$exists":
        return (key in metadata) is operand
    if key not in metadata:
        return name == "$nin"
    value = metadata[key]
    if name == "$contains":
        return isinstance(value, list) and typed(operand) in map(typed, value)
    if name in ("$in", "$nin"):
        return (typed(value) in map(typed, operand)) is (name == "$in")
    (kind, left), (wanted_kind, right) = typed(value), typed(operand)
    return kind == wanted_kind and RANGES[name](left, right)


def typed(value: Any) -> tuple[str, Any]:
    """Keeps `true` apart from 1, and compares floats by their decimal text, as PostgreSQL does."""
    if isinstance(value, str):
        return "string", value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "other", value
    return "number", Decimal(float.__repr__(value)) if isinstance(value, float) else value
