"""The OpenAPI schema. Replies are described from the value types themselves, so they cannot drift."""

import dataclasses
import functools
import inspect
import types
import typing
from datetime import datetime
from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiParameter
from rest_framework.parsers import JSONParser
from rest_framework.renderers import JSONRenderer

from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import MAX_ID_LENGTH
from vendostore.contract.wire import REQUEST_HEADER, SUBJECT_HEADER
from vendostore.core.rest.envelopes import Envelope

_PRIMITIVES: dict[Any, JsonObject] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    datetime: {"type": "string", "format": "date-time"},
    types.NoneType: {"type": "null"},
    Any: {},
}
_ERROR_STATUSES = (400, 401, 403, 404, 409, 413, 503)


@dataclasses.dataclass
class Error:
    code: str
    message: str
    details: JsonObject


@dataclasses.dataclass
class ErrorReply:
    error: Error


class EndpointSchema(AutoSchema):
    @property
    def endpoint(self) -> Any:
        return getattr(self.view, self.view.action).endpoint  # type: ignore[attr-defined]

    def get_operation_id(self) -> str:
        return f"{self.get_tags()[0]}_{self.view.action}"  # type: ignore[attr-defined]

    def get_tags(self) -> list[str]:
        return [type(self.view).__name__.removesuffix("ViewSet").lower()]

    def get_description(self) -> str:  # type: ignore[override]
        return inspect.getdoc(getattr(self.view, self.view.action)) or ""  # type: ignore[attr-defined]

    def get_auth(self) -> list[JsonObject]:
        return [{"bearer": []}]

    def get_override_parameters(self) -> list[Any]:
        headers = dict.fromkeys((self.endpoint.headers or {}).values(), "")
        if self.endpoint.once:
            headers[REQUEST_HEADER] = "Mint one for each write. For a day, sending it again changes nothing."
        headers[SUBJECT_HEADER] = "With a service key: the subject, percent-encoded."
        return [
            *([] if self.endpoint.query is Envelope else [self.endpoint.query]),
            *(OpenApiParameter(name, str, "header", description=text) for name, text in headers.items()),
        ]

    def _get_serializer(self) -> Any:
        return self.get_request_serializer()

    def _resolve_path_parameters(self, variables: list[str]) -> list[JsonObject]:
        schema = {"type": "string", "minLength": 1, "maxLength": MAX_ID_LENGTH, "pattern": "^[^/]+$"}
        return [{"in": "path", "name": name, "required": True, "schema": dict(schema)} for name in variables]

    def get_request_serializer(self) -> Any:
        return None if self.endpoint.body is Envelope else self.endpoint.body

    def map_parsers(self) -> list[Any]:
        return [JSONParser.media_type]

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> JsonObject:
        return {**super()._map_basic_serializer(serializer, direction), "additionalProperties": False}  # type: ignore[no-untyped-call]

    def _get_response_bodies(self, direction: Any = "response") -> JsonObject:
        bodies = {str(status): self._body("An error.", ErrorReply) for status in _ERROR_STATUSES}
        if self.endpoint.reply is None:
            return {"204": {"description": "Done."}, **bodies}
        return {str(self.endpoint.status): self._body("Done.", self.endpoint.reply), **bodies}

    def _body(self, description: str, kind: Any) -> JsonObject:
        return {
            "description": description,
            "content": {JSONRenderer.media_type: {"schema": self._describe(kind, {})}},
        }

    def _describe(self, kind: Any, variables: dict[Any, Any]) -> JsonObject:
        kind = variables.get(kind, kind)
        origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
        describe = functools.partial(self._describe, variables=variables)
        if kind in _PRIMITIVES:
            return dict(_PRIMITIVES[kind])
        if origin is typing.Literal:
            return {"type": "string", "enum": list(arguments)}
        if origin in (typing.Union, types.UnionType):
            return {"anyOf": [describe(argument) for argument in arguments]}
        if dataclasses.is_dataclass(origin):
            return self._component(origin, arguments)
        if issubclass(origin, typing.Mapping):
            return {"type": "object"}
        return {"type": "array", "items": describe(arguments[0])}

    def _component(self, value_type: Any, arguments: tuple[Any, ...]) -> JsonObject:
        variables = dict(zip(getattr(value_type, "__parameters__", ()), arguments, strict=True))
        hints = typing.get_type_hints(value_type)
        names = [field.name for field in dataclasses.fields(value_type)]
        component = ResolvedComponent(  # type: ignore[no-untyped-call]
            name="".join(each.__name__ for each in (*arguments, value_type)),
            type=ResolvedComponent.SCHEMA,
            schema={
                "type": "object",
                "properties": {name: self._describe(hints[name], variables) for name in names},
                "required": names,
            },
            object=value_type,
        )
        self.registry.register_on_missing(component)
        return dict(component.ref)
