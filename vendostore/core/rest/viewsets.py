"""The base of every viewset. None of a host's DRF defaults apply to it."""

import functools
import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import unquote_to_bytes

from django.db import connections
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict, UnreadablePostError
from django.urls import URLPattern, path
from rest_framework import viewsets
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from vendostore.contract import codec, wire
from vendostore.contract.errors import MethodNotAllowed, NotFound, TooLarge, VendostoreError, invalid
from vendostore.core import credentials
from vendostore.core.conf import conf
from vendostore.core.principals import Principal
from vendostore.core.rest.envelopes import Envelope
from vendostore.core.rest.replies import error_reply, json_reply

Found = TypeVar("Found")
View = TypeVar("View", bound=Callable[..., HttpResponseBase])

logger = logging.getLogger("vendostore")


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, credentials.Credential]:
        headers = request._request.META
        return None, credentials.from_headers(
            headers.get("HTTP_AUTHORIZATION"), headers.get("HTTP_VENDOSTORE_SUBJECT")
        )


class StoreViewSet(viewsets.ViewSet):
    """Authenticates, and turns errors into JSON. Scopes are the stores' business."""

    authentication_classes = [BearerAuthentication]
    permission_classes = []
    throttle_classes = []
    parser_classes = []
    renderer_classes = []
    versioning_class = None
    metadata_class = None
    http_method_names = ["get", "head", "post", "put", "patch", "delete"]
    # Keeps these routes out of a host's own schema. Our generator supplies one.
    schema = None

    credential: credentials.Credential

    @property
    def principal(self) -> Principal:
        return self.credential.principal

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # Not through `request.user`, which would overwrite the user that a host's middleware set.
        _, self.credential = BearerAuthentication().authenticate(request)

    def handle_exception(self, exc: Exception) -> Any:
        if not isinstance(exc, VendostoreError):
            logger.error("A request failed", exc_info=exc)
            exc = VendostoreError("The server failed. Its log has the cause.")
        return error_reply(exc)

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        raise MethodNotAllowed(f"This route takes {', '.join(self.allowed_methods)}.")


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """What an action takes and gives. `reply` is a value type; with none, the status is 204."""

    body: type[Envelope] = Envelope
    query: type[Envelope] = Envelope
    # Keyword argument to header name.
    headers: dict[str, str] | None = None
    reply: Any = None
    status: int = 200
    # Whether the action takes a `request_key`, which is the same for every try of one request.
    once: bool = False

    def __call__(self, action: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
        """The action gets the path, query and body fields as keywords, and returns a value or a response."""

        @functools.wraps(action)
        def handle(view: StoreViewSet, request: Request, **arguments: Any) -> HttpResponseBase:
            result = action(view, **arguments, **self._read(request._request, view.principal.subject))
            if isinstance(result, HttpResponseBase):
                return result
            if self.reply is None:
                return HttpResponse(status=204)
            return json_reply(wire.dumps(result), self.status)

        vars(handle)["endpoint"] = self
        return handle

    def _read(self, request: HttpRequest, subject: str | None) -> dict[str, Any]:
        # A WSGI host has no wrapper to check this. Its server gives the target under one of these names.
        if target := request.META.get("RAW_URI") or request.META.get("REQUEST_URI"):
            check_raw_path(target.partition("?")[0].encode("latin-1"))
        fields = self.query.read_query(_query_of(request))
        body = _body_of(request)
        codec.check_value_count(body, conf())
        fields.update(self.body.read_body(codec.parse(body, "body", conf()) if body else {}))
        for keyword, header in (self.headers or {}).items():
            fields[keyword] = wire.read_header(request.headers.get(header), header)
        if self.once and (request_id := request.headers.get(wire.REQUEST_HEADER)):
            fields["request_key"] = _request_key(subject, request_id, request, body)
            # The client names a request in both headers, because older servers know only this one.
            if fields.get("idempotency_key") == request_id:
                fields["idempotency_key"] = None
        return fields


def found(value: Found | None, noun: str) -> Found:
    if value is None:
        raise NotFound(f"There is no such {noun}.")
    return value


def route(pattern: str, viewset: type[StoreViewSet], **actions: str) -> list[URLPattern]:
    """Bind HTTP methods to actions, as in `route("threads", ThreadViewSet, get="list")`."""
    view = outside_transactions(viewset.as_view(dict(actions)))
    return [path(pattern, view), path(f"{pattern}/", view)]


def outside_transactions(view: View) -> View:
    """Exempt a view from `ATOMIC_REQUESTS` on every database: it reports success only after commit."""
    vars(view)["_non_atomic_requests"] = set(connections)
    return view


def too_large() -> TooLarge:
    maximum = conf().max_body_bytes
    message = f"body is past the limit MAX_BODY_BYTES of {maximum:,}."
    return TooLarge(message, field="body", limit="max_body_bytes", maximum=maximum)


def check_raw_path(raw_path: bytes) -> None:
    """Decoding would turn either of these into another id, or into another route."""
    if b"%2f" in raw_path.lower():
        raise invalid("path", 'must not hold an id with "/"')
    try:
        unquote_to_bytes(raw_path).decode()
    except UnicodeError:
        raise invalid("path", "must be percent-encoded UTF-8") from None


def _request_key(subject: str | None, request_id: str, request: HttpRequest, body: bytes) -> str:
    """It covers the whole request, so an id that is used again for another write cannot swallow that one."""
    target = [subject, request_id, request.method, request.path_info, request.headers.get("Idempotency-Key")]
    digest = hashlib.sha256(wire.dumps(target))
    digest.update(body)
    return digest.hexdigest()[:32]


def _query_of(request: HttpRequest) -> QueryDict:
    if request.META.get("QUERY_STRING", "").count("&") >= 100:
        raise invalid("query", "has too many parameters")
    return request.GET


def _body_of(request: HttpRequest) -> bytes:
    """Read the stream, not `request.body`: the host's upload cap is not our limit."""
    maximum = conf().max_body_bytes
    stream: Any = request
    if "wsgi.input" in request.META and not request.META.get("CONTENT_LENGTH"):
        if "HTTP_TRANSFER_ENCODING" not in request.META:
            return b""
        # Django's WSGI request would read a chunked body as empty.
        if not request.META.get("wsgi.input_terminated"):
            raise invalid("Content-Length", "is required by this server")
        stream = request.META["wsgi.input"]
    try:
        body: bytes = stream.read(maximum + 1)
    except UnreadablePostError:
        raise invalid("body", "was cut off") from None
    if len(body) > maximum:
        raise too_large()
    return body
