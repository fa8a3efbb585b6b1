"""Sees through what Pydantic and Zod put round a plain form field: "or null", and a named enum."""

from typing import Any

from vendostore.contract.codec import JsonObject

_NULL = {"type": "null"}


def is_nullable(schema: object) -> bool:
    return _without_null(schema) is not None


def plain_field(schema: object, root: JsonObject) -> JsonObject:
    """One property of the checked schema `root`, unwrapped for drawing. Answers are judged by `root`."""
    if not isinstance(schema, dict):
        return {}
    inner = _without_null(schema)
    field = _inlined(schema if inner is None else inner, root)
    if isinstance(field.get("items"), dict):
        field["items"] = _inlined(field["items"], root)
    return field


def _without_null(schema: Any) -> JsonObject | None:
    match schema:
        case {"anyOf": [first, second], **rest} if _NULL in (first, second):
            other = second if first == _NULL else first
        case {"type": [kind, "null"] | ["null", kind], **rest}:
            other = {"type": kind}
        case _:
            return None
    outer: JsonObject = {str(word): value for word, value in rest.items() if value is not None}
    return {**other, **outer} if isinstance(other, dict) else outer


def _inlined(schema: JsonObject, root: JsonObject) -> JsonObject:
    field, definitions = dict(schema), root.get("$defs")
    if isinstance(definitions, dict) and field.get("$ref", "").startswith("#/$defs/"):
        named = definitions.get(field["$ref"].removeprefix("#/$defs/"))
        if isinstance(named, dict) and isinstance(named.get("enum"), list):
            del field["$ref"]
            field |= {word: named[word] for word in ("type", "enum") if word in named}
    return field
