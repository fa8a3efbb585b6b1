"""What an MCP client can be asked to show."""

from typing import Any

from mcp.server.mcpserver import Context
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitRequestURLParams
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import storable
from vendostore.contract.form_fields import is_nullable, plain_field
from vendostore.contract.questions import Mode, Question
from vendostore.mcp.surrogates import holds_surrogates

ToolContext = Context[Any, Any]

_FORMATS = ("email", "uri", "date", "date-time")


def can_show(ctx: ToolContext, mode: Mode) -> bool:
    """Older revisions elicit on the connection itself, which does not outlive a worker."""
    declared = ctx.client_capabilities.elicitation if ctx.client_capabilities else None
    if declared is None or ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        return False
    if mode == "url":
        return declared.url is not None
    # A client that names no mode has forms.
    return declared.form is not None or declared.url is None


def request_for(question: Question, notice: str = "") -> ElicitRequest | None:
    """The question as a client shows it, or None if its schema is beyond MCP's flat forms."""
    message = storable(f"{question.message}\n\n{notice}" if notice else question.message)
    if question.url is not None:
        return ElicitRequest(params=ElicitRequestURLParams(message=message, url=question.url))
    schema = {"type": "object", "properties": {}, **(question.requested_schema or {})}
    schema["properties"] = {name: _as_field(name, schema) for name in schema["properties"]}
    if not _is_flat_form(schema) or holds_surrogates(schema):
        return None
    return ElicitRequest(params=ElicitRequestFormParams(message=message, requested_schema=schema))


def _as_field(name: str, schema: JsonObject) -> JsonObject:
    given = schema["properties"][name]
    if name in schema.get("required", ()) and is_nullable(given):
        return {}  # No form field can say null.
    field = plain_field(given, schema)
    if field.get("format") not in _FORMATS:
        field.pop("format", None)  # The protocol allows no other, and the store checks no other.
    return field


def _is_flat_form(schema: JsonObject) -> bool:
    fields = schema["properties"]
    return (
        schema["type"] == "object"
        and schema.keys().isdisjoint(("$ref", "allOf", "anyOf", "oneOf", "if", "enum", "const"))
        and all(name in fields for name in schema.get("required", ()))
        and all(map(_is_field, fields.values()))
    )


def _is_field(field: object) -> bool:
    match field:
        case {"type": "string" | "number" | "integer" | "boolean"}:
            return True
        case {"type": "array", "items": {"enum": [*choices]}}:
            return all(isinstance(choice, str) for choice in choices)
        case {"type": "array", "items": {"anyOf": [*choices]}}:
            return all(isinstance(each, dict) and isinstance(each.get("const"), str) for each in choices)
    return False
