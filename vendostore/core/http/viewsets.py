"""The DRF viewset that serves the routes of one path. None of a host's DRF defaults apply to it."""

import contextlib
import functools
import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from django.db import connections
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, path
from django.utils.text import camel_case_to_spaces
from django.views.decorators.csrf import csrf_exempt
from rest_framework import viewsets
from rest_framework.request import Request

from vendostore.contract import wire
from vendostore.contract.errors import MethodNotAllowed, NotFound, VendostoreError
from vendostore.contract.knowledge import CallOptions, Usage
from vendostore.core.auth import credentials
from vendostore.core.auth.principals import Principal
from vendostore.core.domains import domains
from vendostore.core.http.endpoints import endpoints
from vendostore.core.http.replies import error_reply, json_reply
from vendostore.core.http.requests import body_of, check_wsgi_target
from vendostore.core.http.routes import Route, alternatives

View = TypeVar("View", bound=Callable[..., HttpResponseBase])

logger = logging.getLogger("vendostore")


class StoreViewSet(viewsets.ViewSet):
    """Authenticates, calls the route's store, and turns errors into JSON. Scopes are the stores' business."""

    authentication_classes = permission_classes = throttle_classes = parser_classes = renderer_classes = ()
    versioning_class = metadata_class = None
    http_method_names = ["get", "head", "post", "put", "patch", "delete"]
    # Keeps these routes out of a host's own schema.
    schema = None
    # By HTTP method.
    routes: Mapping[str, Route] = {}

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        reply = super().dispatch(request, *args, **kwargs)
        # DRF's objects refer to themselves, which would keep both bodies until the next collection.
        vars(self.request).clear()
        vars(self).clear()
        return reply

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # Not through `request.user`, which would overwrite the user that a host's middleware set.
        given = self.django_request.META
        self.principal = credentials.from_headers(
            given.get("HTTP_AUTHORIZATION"), given.get("HTTP_VENDOSTORE_SUBJECT")
        )

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        self.django_request = request
        return super().initialize_request(request, *args, **kwargs)

    def serve(self, request: Request, **ids: str) -> HttpResponse:
        route = self.routes.get(str(self.django_request.method)) or self.routes["GET"]
        store, arguments = route.store(self.principal), _arguments(route, self.django_request, self.principal)
        # Behind the ASGI wrapper `wait` never gets here: the wrapper has waited already, without a thread.
        if (seconds := arguments.pop("wait", 0)) and route.waits:
            with contextlib.suppress(NotFound):
                getattr(store, route.waits)(timeout=seconds, **ids, **arguments)
        spent: list[Usage] = []
        if "options" in route.hints:
            arguments["options"] = CallOptions(request_logger=spent.append)
        return _reply(route, route.call(store, **ids, **arguments), spent)

    def handle_exception(self, exc: Exception) -> Any:
        if not isinstance(exc, VendostoreError):
            logger.error("A request failed", exc_info=exc)
            exc = VendostoreError("The server failed. Its log has the cause.")
        return error_reply(exc)

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        raise MethodNotAllowed(f"This route takes {', '.join(self.allowed_methods)}.")


def url_patterns() -> list[URLPattern]:
    """Of every app's routes and endpoints, relative to `/v1/`."""
    views = {folder: csrf_exempt(each.view) for folder, each in endpoints().items()}
    for view in views.values():
        # As DRF marks its own views.
        vars(view)["login_required"] = False
    return [
        *route_patterns(),
        *(path(f"{folder}/<path:name>", outside_transactions(view)) for folder, view in views.items()),
    ]


@functools.cache
def route_patterns() -> list[URLPattern]:
    """With and without a last slash."""
    by_path: defaultdict[str, dict[str, Route]] = defaultdict(dict)
    for route in (route for domain in domains() for route in domain.routes()):
        by_path[route.path][route.method] = route
    views = {
        pattern: StoreViewSet.as_view({method.lower(): "serve" for method in routes}, routes=routes)
        for pattern, routes in by_path.items()
    }
    return [
        path(pattern + end, outside_transactions(views[pattern])) for end in ("", "/") for pattern in views
    ]


def outside_transactions(view: View) -> View:
    """Exempt a view from `ATOMIC_REQUESTS` on every database: it reports success only after commit."""
    vars(view)["_non_atomic_requests"] = set(connections)
    return view


def _arguments(route: Route, request: HttpRequest, principal: Principal) -> dict[str, Any]:
    check_wsgi_target(request)
    body = body_of(request)
    arguments = route.read(request.META.get("QUERY_STRING", ""), body)
    headers = {
        name: wire.read_header(request.headers.get(each), each) for name, each in route.headers.items()
    }
    if "request_key" in route.hints and (request_id := request.headers.get(wire.REQUEST_HEADER)):
        # It covers the whole request, so an id that is used again for another write cannot swallow that one.
        digest = hashlib.sha256(
            wire.dumps([principal.subject, request_id, route.name, request.path_info, headers])
        )
        digest.update(body)
        arguments["request_key"] = digest.hexdigest()[:32]
        # The client sends its id as the idempotency key too, because older servers know only that.
        headers = {name: value for name, value in headers.items() if value != request_id}
    return {**arguments, **headers}


def _reply(route: Route, result: Any, spent: list[Usage]) -> HttpResponse:
    if isinstance(result, bytes):
        return json_reply(result)
    if route.under or isinstance(result, list):
        result = {route.under or "items": result}
    elif result is None:
        if route.method == "GET":
            raise NotFound(f"There is no such {route.noun or _noun(route)}.")
        return HttpResponse(status=204)
    if "options" in route.hints:
        fields = result if isinstance(result, dict) else wire.fields_of(result)
        result = {**fields, "usage": spent[0] if spent else None}
    return json_reply(wire.dumps(result), route.status)


def _noun(route: Route) -> str:
    """What the route gives, as "parked call" for `ParkedCall | None`."""
    return camel_case_to_spaces(alternatives(route.hints["return"])[0].__name__)
