"""`/openapi.json` and the page that browses it."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import include, path
from django.views.decorators.http import require_safe
from drf_spectacular.generators import EndpointEnumerator, SchemaGenerator
from drf_spectacular.settings import (
    IMPORT_STRINGS,
    SPECTACULAR_DEFAULTS,
    SpectacularSettings,
    spectacular_settings,
)

from vendostore.contract import wire
from vendostore.contract.codec import JsonObject
from vendostore.core.domains import domains
from vendostore.core.rest.replies import json_reply
from vendostore.core.rest.schema import EndpointSchema

_SETTINGS = {
    "TITLE": "vendostore",
    "DESCRIPTION": "Transcripts, a blackboard and questions to people, for AI agents.",
    "VERSION": version("vendostore"),
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": [],
    "COMPONENT_SPLIT_PATCH": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "APPEND_COMPONENTS": {"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
}
_generating = threading.Lock()


class _Endpoints(EndpointEnumerator):
    def should_include_endpoint(self, path: str, callback: Any) -> bool:
        return not path.endswith("/")


class _Generator(SchemaGenerator):
    endpoint_inspector_cls = _Endpoints

    def create_view(self, callback: Any, method: str, request: Any = None) -> Any:
        view = super().create_view(callback, method, request)  # type: ignore[no-untyped-call]
        view.schema = EndpointSchema()
        view.schema.view = view
        return view


@contextmanager
def _own_settings() -> Iterator[None]:
    """Swap the library's one settings object for this thread alone: the host may be making its own schema."""
    ours = SpectacularSettings(_SETTINGS, SPECTACULAR_DEFAULTS, IMPORT_STRINGS)  # type: ignore[arg-type]
    thread = threading.current_thread()

    class ByThread(SpectacularSettings):
        def __getattribute__(self, name: str) -> Any:
            if name.isupper() and threading.current_thread() is thread:
                return getattr(ours, name)
            return super().__getattribute__(name)

    with _generating:
        spectacular_settings.__class__ = ByThread
        try:
            yield
        finally:
            spectacular_settings.__class__ = SpectacularSettings


@functools.cache
def openapi_schema() -> JsonObject:
    routes = [pattern for domain in domains() for pattern in domain.routes()]
    with _own_settings():
        generator = _Generator(patterns=[path("v1/", include(routes))])  # type: ignore[no-untyped-call]
        schema: JsonObject = generator.get_schema(public=True)  # type: ignore[no-untyped-call]
    return schema


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    root = request.path.removesuffix("/openapi.json") or "/"
    return json_reply(wire.dumps({**openapi_schema(), "servers": [{"url": root}]}))


@require_safe
def browse(request: HttpRequest) -> HttpResponse:
    return render(request, "vendostore/api.html")
