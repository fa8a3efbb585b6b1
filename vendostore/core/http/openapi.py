"""`/openapi.json`, made from the route lines and their methods' types, and the page that browses it."""

import dataclasses
import functools
import inspect
import types
import typing
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from vendostore.contract import errors, wire
from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import MAX_ID_LENGTH
from vendostore.contract.knowledge import Usage
from vendostore.contract.values import Unset
from vendostore.contract.version import VERSION
from vendostore.core.domains import domains
from vendostore.core.http.endpoints import endpoints
from vendostore.core.http.replies import json_reply
from vendostore.core.http.routes import Key, Route, alternatives

_PRIMITIVES: dict[Any, JsonObject] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    datetime: {"type": "string", "format": "date-time"},
    types.NoneType: {"type": "null"},
    Any: {},
}
_ID = {"type": "string", "minLength": 1, "maxLength": MAX_ID_LENGTH, "pattern": "^[^/]+$"}
_ERROR_STATUSES = (400, 401, 403, 404, 409, 413, 429, 503)
_DESCRIPTIONS = {
    "cursor": "The previous page's next_cursor.",
    "limit": "1,000 unless given.",
    "filter": "A metadata filter.",
    "lease": "From the reply to `claim`. Once a call is claimed, renewing and the outcome need it.",
    "wait": "Seconds to hold the reply for news.",
    wire.SUBJECT_HEADER: "With a service key: the subject, percent-encoded.",
    wire.REQUEST_HEADER: "Mint one for each write. For a day, sending the request again changes nothing.",
}


@dataclasses.dataclass
class Error:
    code: typing.Literal[tuple(errors.BY_CODE)]  # type: ignore[valid-type]
    message: str
    details: JsonObject


@functools.cache
def openapi_schema() -> JsonObject:
    types_ = _Types()
    paths: JsonObject = {}
    for route in (route for domain in domains() for route in domain.routes()):
        paths.setdefault(route.url, {})[route.method.lower()] = _shared(_operation(route, types_), types_)
    for endpoint in endpoints().values():
        paths[endpoint.url] = {method: _shared(each, types_) for method, each in endpoint.operations.items()}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "vendostore",
            "version": VERSION,
            "description": "Transcripts, a blackboard and questions to people, for AI agents. "
            "`x-repeatable` says whether a call is safe to send again after a 503 or a lost reply: "
            "always, never, or only with the header or field that it names.",
        },
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "schemas": types_.named,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    root = request.path.removesuffix("/openapi.json") or "/"
    return json_reply(wire.dumps({**openapi_schema(), "servers": [{"url": root}]}))


@require_safe
def browse(request: HttpRequest) -> HttpResponse:
    return render(request, "vendostore/api.html")


class _Types:
    """Describes Python's types. Value types get a component of their own name."""

    def __init__(self) -> None:
        self.named: dict[str, JsonObject] = {}

    def describe(self, kind: Any, *, sent: bool = False) -> JsonObject:
        """In what a caller has `sent`, a field with a default may be left out."""
        origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
        if len(options := alternatives(kind)) > 1:
            described = [self.describe(each, sent=sent) for each in options if each is not Unset]
            return {"anyOf": described}
        if kind in _PRIMITIVES:
            return dict(_PRIMITIVES[kind])
        if origin is typing.Literal:
            return {"type": "string", "enum": list(arguments)}
        if dataclasses.is_dataclass(origin) or typing.is_typeddict(origin):
            return self._component(origin, arguments, wire.field_types(kind), sent)
        if issubclass(origin, Mapping):
            return {"type": "object", "additionalProperties": True}
        return {"type": "array", "items": self.describe(arguments[0], sent=sent)}

    def of_fields(self, kinds: Mapping[str, Any]) -> JsonObject:
        return _object({name: self.describe(kind) for name, kind in kinds.items()}, list(kinds))

    def of_key(self, name: str, key: Key) -> JsonObject:
        # A `default` would make generators take the field for required.
        has_default = isinstance(key.default, str | int | float)
        about = _DESCRIPTIONS.get(name) or (
            has_default and f"{wire.dumps(key.default).decode()} unless given."
        )
        return {**self.describe(key.kind, sent=True), **({"description": about} if about else {})}

    def _component(
        self, kind: Any, arguments: tuple[Any, ...], hints: Mapping[str, Any], sent: bool
    ) -> JsonObject:
        if typing.is_typeddict(kind):
            required = [name for name in hints if name in kind.__required_keys__]
        else:
            missing = (dataclasses.MISSING, dataclasses.MISSING)
            fields = dataclasses.fields(kind)
            required = [
                each.name for each in fields if not sent or (each.default, each.default_factory) == missing
            ]
        name = "".join(each.__name__ for each in (*arguments, kind))
        if dataclasses.is_dataclass(kind) and len(required) < len(hints):
            name = f"New{name}"
        if name not in self.named:
            self.named[name] = _object({key: self.describe(hints[key], sent=sent) for key in hints}, required)
        return {"$ref": f"#/components/schemas/{name}"}


def _operation(route: Route, types_: _Types) -> JsonObject:
    keys = {name: types_.of_key(name, key) for name, key in route.keys.items()}
    required = route.required
    in_body = {name: key for name, key in keys.items() if route.has_body and name not in route.in_query}
    ids = {name: route.example.get(name, f"example-{name.removesuffix('_id')}") for name in route.ids}
    once = [wire.REQUEST_HEADER] * ("request_key" in route.hints)
    operation: JsonObject = {
        "operationId": route.name,
        "tags": [route.group or "store"],
        "description": inspect.getdoc(route.like or route.call),
        "x-repeatable": _repeatable(route),
        "parameters": [
            *(
                {"in": "path", "name": name, "required": True, "schema": _ID, "example": ids[name]}
                for name in ids
            ),
            *(_query(name, keys[name], name in required, route) for name in keys if name not in in_body),
            *(_header(name, types_) for name in (*route.headers.values(), *once)),
        ],
        "responses": _success(route, types_),
    }
    if in_body:
        example = {name: value for name, value in route.example.items() if name in keys}
        body = {**_object(in_body, required), "additionalProperties": False}
        operation["requestBody"] = {"required": bool(required), **_json(body, example=example)}
    return operation


def _shared(operation: JsonObject, types_: _Types) -> JsonObject:
    """Add the header and the errors that every operation has."""
    error = {"description": "An error.", **_json(types_.of_fields({"error": Error}))}
    return {
        **operation,
        "parameters": [*operation["parameters"], _header(wire.SUBJECT_HEADER, types_)],
        "responses": {**operation["responses"], **{str(status): error for status in _ERROR_STATUSES}},
    }


def _header(name: str, types_: _Types) -> JsonObject:
    return {"in": "header", "name": name, "schema": types_.of_key(name, Key(name, str, None))}


def _repeatable(route: Route) -> bool | str:
    """True, False, or "with" and the header or field that makes it so."""
    if "request_key" in route.hints:
        return f"with {wire.REQUEST_HEADER}"
    return route.method == "GET" or route.repeatable


def _query(name: str, schema: JsonObject, required: bool, route: Route) -> JsonObject:
    # A query has no null: the parameter is left out.
    options = [each for each in schema.pop("anyOf", [schema]) if each.get("type") != "null"]
    schema = {**schema, **(options[0] if len(options) == 1 else {"anyOf": options})}
    # With no example, `/docs/` would fill in an object that matches nothing.
    form = _json(schema, example={}) if schema.get("type") == "object" else {"schema": schema}
    example = {"example": route.example[name]} if name in route.example else {}
    return {"in": "query", "name": name, "required": required, **form, **example}


def _success(route: Route, types_: _Types) -> JsonObject:
    kind = route.hints["return"]
    if kind is types.NoneType:
        return {"204": {"description": "Done."}}
    if route.under or typing.get_origin(kind) is list:
        schema = types_.of_fields({route.under or "items": kind})
    else:
        schema = types_.describe(
            typing.get_args(kind)[0] if typing.get_origin(kind) is wire.Encoded else alternatives(kind)[0]
        )
    if "options" in route.hints:
        schema = {"allOf": [schema, types_.of_fields({"usage": Usage | None})]}
    return {str(route.status): {"description": "Done.", **_json(schema)}}


def _object(properties: JsonObject, required: list[str]) -> JsonObject:
    return {"type": "object", "properties": properties, "required": required}


def _json(schema: JsonObject, **more: object) -> JsonObject:
    return {"content": {"application/json": {"schema": schema, **more}}}
