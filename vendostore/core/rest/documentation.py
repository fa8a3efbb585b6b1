"""`/openapi.json` and the page that browses it."""

import functools
import threading
from importlib.metadata import version

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import include, path
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.settings import SPECTACULAR_DEFAULTS, patched_settings

from vendostore.contract import wire
from vendostore.contract.codec import JsonObject
from vendostore.core.domains import domains
from vendostore.core.rest.replies import json_reply

_SETTINGS = {
    # A host's own schema settings must not shape ours.
    **{name: value for name, value in SPECTACULAR_DEFAULTS.items() if name.endswith("_HOOKS")},
    "TITLE": "vendostore",
    "DESCRIPTION": "Transcripts, a blackboard and questions to people, for AI agents.",
    "VERSION": version("vendostore"),
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": [],
    "CAMELIZE_NAMES": False,
    "COMPONENT_SPLIT_PATCH": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX_TRIM": False,
    "SCHEMA_PATH_PREFIX_INSERT": "",
    "SECURITY": [],
    "APPEND_PATHS": {},
    "APPEND_COMPONENTS": {"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
}
# The generator's settings are global while it runs.
_generating = threading.Lock()


@functools.cache
def openapi_schema() -> JsonObject:
    routes = [pattern for domain in domains() for pattern in domain.routes()]
    with _generating, patched_settings(_SETTINGS):
        generator = SchemaGenerator(patterns=[path("v1/", include(routes))])  # type: ignore[no-untyped-call]
        schema: JsonObject = generator.get_schema(public=True)  # type: ignore[no-untyped-call]
    return schema


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    root = request.path.removesuffix("/openapi.json") or "/"
    return json_reply(wire.dumps({**openapi_schema(), "servers": [{"url": root}]}))


@require_safe
def browse(request: HttpRequest) -> HttpResponse:
    return render(request, "vendostore/api.html")
