"""A question's schema, rebuilt from only the keywords that MCP's forms have. Clients refuse any other form.

A rule that a form cannot state, such as `multipleOf`, is left out: the store still judges answers by it.
A choice is never left out, so a schema whose choices a form cannot list has no form.
"""

from typing import Any

from vendostore.contract.codec import JsonObject
from vendostore.contract.form_fields import is_nullable, plain_field

# Each value, with its title if it has one.
_Choices = dict[str, str | None]

_FORMATS = ("email", "uri", "date", "date-time")
_CHOOSING = frozenset({"enum", "const", "oneOf", "anyOf"})
# These can hold further fields or choices.
_NESTING = frozenset(
    {"$ref", "allOf", "not", "if", "dependentSchemas", "dependencies", "patternProperties"}
    | {"prefixItems", "contains"}
)
_VALUE_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
}
_LENGTHS = {"string": ("minLength", "maxLength"), "array": ("minItems", "maxItems")}


def form_schema(requested: JsonObject | None) -> JsonObject | None:
    """The form for a checked schema, or None if only the inbox can show it."""
    schema = requested or {}
    properties, required = schema.get("properties", {}), schema.get("required", [])
    is_open_ended = not properties and (schema.get("additionalProperties") or schema.get("minProperties"))
    if schema.get("type", "object") != "object" or schema.keys() & (_NESTING | _CHOOSING) or is_open_ended:
        return None
    # No form field can say null, except by being left out.
    if any(name not in properties or is_nullable(properties[name]) for name in required):
        return None
    fields = {name: _field(plain_field(each, schema), name in required) for name, each in properties.items()}
    if None in fields.values():
        return None
    return {"type": "object", "properties": fields, **({"required": required} if required else {})}


def _field(given: JsonObject, is_required: bool) -> JsonObject | None:
    kind = given.get("type")
    if given.keys() & _NESTING:
        return None
    if given.keys() & _CHOOSING:
        field = _pick_one(given, is_required)
    elif kind == "array":
        field = _pick_several(given)
    else:
        field = _free_value(given, kind) if isinstance(kind, str) and kind in _VALUE_TYPES else None
    return field and field | _kept(given, ("title", "description"), (str,))


def _free_value(given: JsonObject, kind: str) -> JsonObject:
    field = {"type": kind, **_lengths(given, kind), **_kept(given, ("default",), _VALUE_TYPES[kind])}
    if kind in ("number", "integer"):
        field |= _kept(given, ("minimum", "maximum"), _VALUE_TYPES["number"])
    if kind == "string" and given.get("format") in _FORMATS:
        field["format"] = given["format"]
    return field


def _pick_one(given: JsonObject, is_required: bool) -> JsonObject | None:
    if not (choices := _choices(given, skip_null=not is_required)):
        return None
    field: JsonObject = {"type": "string"}
    if not any(choices.values()):
        field["enum"] = list(choices)
    elif "enum" in given:
        field |= {"enum": list(choices), "enumNames": [title or value for value, title in choices.items()]}
    else:
        field["oneOf"] = _titled(choices)
    if _is_choice(given.get("default"), choices):
        field["default"] = given["default"]
    return field


def _pick_several(given: JsonObject) -> JsonObject | None:
    if not (choices := _choices(given.get("items"), skip_null=False)):
        return None
    items = {"anyOf": _titled(choices)} if any(choices.values()) else {"type": "string", "enum": [*choices]}
    field = {"type": "array", "items": items, **_lengths(given, "array")}
    default = given.get("default")
    if isinstance(default, list) and all(_is_choice(each, choices) for each in default):
        field["default"] = default
    return field


def _choices(schema: object, *, skip_null: bool) -> _Choices | None:
    """None unless `schema` is a plain list of strings to choose from."""
    listed = _listed(schema)
    if listed is None:
        return None
    listed = [(value, title) for value, title in listed if value is not None or not skip_null]
    if not all(isinstance(value, str) for value, _ in listed):
        return None
    return {value: title if isinstance(title, str) else None for value, title in listed}


def _listed(schema: Any) -> list[tuple[Any, Any]] | None:
    """Every value that `schema` allows, with its title, or None if it does not simply list them."""
    if not isinstance(schema, dict) or schema.keys() & _NESTING or len(schema.keys() & _CHOOSING) > 1:
        return None
    match schema:
        case {"type": "null"}:
            return [(None, None)]
        case {"type": kind} if kind != "string":
            return None
        case {"const": value}:
            return [(value, None)]
        case {"enum": [*values], "enumNames": [*titles]} if len(values) == len(titles):
            return list(zip(values, titles, strict=True))
        case {"enum": [*values]}:
            return [(value, None) for value in values]
        case {"oneOf": [*options]} | {"anyOf": [*options]}:
            parts = [_option(each) for each in options]
            return None if None in parts else [choice for part in parts for choice in part or ()]
    return None


def _option(schema: object) -> list[tuple[Any, Any]] | None:
    """The title of a branch with one value names that choice. A field's own title does not."""
    listed = _listed(schema)
    if listed and len(listed) == 1 and isinstance(schema, dict):
        return [(listed[0][0], schema.get("title"))]
    return listed


def _titled(choices: _Choices) -> list[JsonObject]:
    return [{"const": value, "title": title or value} for value, title in choices.items()]


def _is_choice(value: object, choices: _Choices) -> bool:
    return isinstance(value, str) and value in choices


def _lengths(given: JsonObject, kind: str) -> JsonObject:
    return _kept(given, _LENGTHS.get(kind, ()), (int,))


def _kept(given: JsonObject, words: tuple[str, ...], types: tuple[type, ...]) -> JsonObject:
    """By exact type, since Python takes `True` for a number."""
    return {word: given[word] for word in words if type(given.get(word)) in types}
