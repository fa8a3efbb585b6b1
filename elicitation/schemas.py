"""Turns a question's JSON Schema into a plain one: well-formed, without references, and of bounded size."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_bool, check_int, check_object, check_text

MAX_SUBSCHEMAS = 5_000
MAX_DEPTH = 32

_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_INDEX = re.compile("0|[1-9][0-9]{0,8}")
_UNBOUNDED = frozenset(
    {
        "pattern",
        "patternProperties",
        "unevaluatedItems",
        "unevaluatedProperties",
        "$dynamicRef",
        "$recursiveRef",
    }
)
_ONE_SCHEMA = frozenset(
    {"items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"}
)
_SCHEMA_LISTS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
_SCHEMA_MAPS = frozenset({"properties", "dependentSchemas"})


def plain_schema(schema: object, field: str = "requested_schema") -> JsonObject:
    """The keywords of `schema` that constrain an answer, as draft 2020-12, with each `$ref` expanded.

    Raises `Invalid`, naming the place, for a schema that is malformed or whose cost has no bound.
    """
    root = check_object(schema, field)
    return _Expansion(root, field).expand(root, field, ())


class _Expansion:
    def __init__(self, root: JsonObject, name: str) -> None:
        self._root, self._name = root, name
        self._subschemas = 0
        # References repeat a subschema, so each one's own values are checked only the first time.
        self._keywords: dict[int, JsonObject] = {}
        self._targets: dict[str, object] = {}

    def expand(self, schema: object, field: str, parents: tuple[int, ...]) -> JsonObject:
        self._subschemas += 1
        if self._subschemas > MAX_SUBSCHEMAS:
            raise invalid(self._name, f"expands to more than {MAX_SUBSCHEMAS:,} subschemas")
        if isinstance(schema, bool):
            return {} if schema else {"not": {}}
        if not isinstance(schema, dict):
            raise invalid(field, "must be a schema: an object or a boolean")
        if id(schema) in parents:
            raise invalid(field, "leads back to itself; a recursive $ref is not supported")
        if len(parents) >= MAX_DEPTH:
            raise invalid(self._name, f"nests more than {MAX_DEPTH} subschemas deep")
        if id(schema) not in self._keywords:
            self._keywords[id(schema)] = _keywords(schema, field, is_root=not parents)
        parents = (*parents, id(schema))
        plain = {
            keyword: self._expand_value(keyword, value, f"{field}.{keyword}", parents)
            for keyword, value in self._keywords[id(schema)].items()
        }
        if "$ref" in plain:
            plain["allOf"] = [plain.pop("$ref"), *plain.get("allOf", ())]
        return plain

    def _expand_value(self, keyword: str, value: Any, field: str, parents: tuple[int, ...]) -> Any:
        if keyword == "$ref":
            if value not in self._targets:
                self._targets[value] = self._resolve(value, field)
            return self.expand(self._targets[value], field, parents)
        if keyword == "additionalProperties" and value is False:
            return False  # Kept, because the validator then names the unexpected keys.
        if keyword in _ONE_SCHEMA:
            return self.expand(value, field, parents)
        if keyword in _SCHEMA_LISTS:
            return [self.expand(each, f"{field}[{index}]", parents) for index, each in enumerate(value)]
        if keyword in _SCHEMA_MAPS:
            return {name: self.expand(each, f"{field}.{name:.100}", parents) for name, each in value.items()}
        return value

    def _resolve(self, reference: str, field: str) -> object:
        if reference != "#" and not reference.startswith("#/"):
            raise invalid(field, 'must point into this schema, as "#/$defs/name" does; nothing is fetched')
        target: Any = self._root
        for escaped in unquote(reference).split("/")[1:]:
            step = escaped.replace("~1", "/").replace("~0", "~")
            if isinstance(target, dict) and step in target:
                target = target[step]
            elif isinstance(target, list) and _INDEX.fullmatch(step) and int(step) < len(target):
                target = target[int(step)]
            else:
                raise invalid(field, f"points to {reference:.100}, which the schema does not hold")
        return target


def _keywords(schema: JsonObject, field: str, *, is_root: bool) -> JsonObject:
    """One subschema's constraining keywords, with their values checked. Annotations are left out."""
    kept = {}
    for keyword, value in _modernised(schema, field).items():
        place = f"{field}.{keyword}"
        if keyword in _UNBOUNDED:
            raise invalid(place, "is not supported, because the time to check it cannot be bounded")
        if keyword == "$id" and not is_root:
            raise invalid(place, "is supported only at the top of the schema")
        if keyword in _CHECKS:
            _CHECKS[keyword](value, place)
        if keyword in _CHECKS or keyword in _ONE_SCHEMA or keyword == "const":
            kept[keyword] = value
    return kept


def _modernised(schema: JsonObject, field: str) -> JsonObject:
    """Draft 7 spelt tuples and dependencies differently. Ignoring them would let wrong answers through."""
    modern = dict(schema)
    if isinstance(modern.get("items"), list):
        modern["prefixItems"] = modern["items"]
        modern["items"] = modern.get("additionalItems", True)
    if "dependencies" in modern:
        needs = check_object(modern["dependencies"], f"{field}.dependencies").items()
        modern.setdefault("dependentRequired", {name: on for name, on in needs if isinstance(on, list)})
        modern.setdefault("dependentSchemas", {name: on for name, on in needs if not isinstance(on, list)})
    return modern


def _check_filled_list(value: object, field: str) -> None:
    if not isinstance(value, list) or not value:
        raise invalid(field, "must be a list that is not empty")


def _check_type(value: object, field: str) -> None:
    names = value if isinstance(value, list) else [value]
    if not 0 < len(names) <= len(_TYPES) or any(name not in _TYPES for name in names):
        raise invalid(field, f"must be one of {', '.join(_TYPES)}, or a list of them")


def _check_names(value: object, field: str) -> None:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise invalid(field, "must be a list of strings")


def _check_names_by_name(value: object, field: str) -> None:
    for name, names in check_object(value, field).items():
        _check_names(names, f"{field}.{name:.100}")


def _check_bound(value: object, field: str) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise invalid(field, "must be a number")


def _check_divisor(value: Any, field: str) -> None:
    _check_bound(value, field)
    if value <= 0:
        raise invalid(field, "must be more than 0")


_CHECKS: dict[str, Callable[[Any, str], object]] = {
    "$ref": check_text,
    "type": _check_type,
    "enum": _check_filled_list,
    "format": check_text,
    "required": _check_names,
    "dependentRequired": _check_names_by_name,
    "uniqueItems": check_bool,
    "multipleOf": _check_divisor,
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _check_bound),
    **{end + of: check_int for end in ("min", "max") for of in ("Length", "Items", "Contains", "Properties")},
    **dict.fromkeys(_SCHEMA_LISTS, _check_filled_list),
    **dict.fromkeys(_SCHEMA_MAPS, check_object),
}
