"""Reading a request, from ASGI's scope or from Django."""

from typing import Any
from urllib.parse import unquote_to_bytes

from django.http import HttpRequest, UnreadablePostError

from vendostore.contract.asgi import AsgiScope, Receive
from vendostore.contract.errors import TooLarge, invalid
from vendostore.core.conf import conf


def route_of(scope: AsgiScope) -> str:
    """The path as the URL patterns see it."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path


def header(scope: AsgiScope, name: str) -> str | None:
    wanted = name.lower().encode()
    values = [value for key, value in scope["headers"] if key == wanted]
    return b",".join(values).decode("latin-1") if values else None


def too_large(max_bytes: int | None = None) -> TooLarge:
    if max_bytes is not None:
        return TooLarge(f"body is past this route's limit of {max_bytes:,}.", field="body", maximum=max_bytes)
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


def check_wsgi_target(request: HttpRequest) -> None:
    """A WSGI host has no wrapper to check the path. Its server gives it under one of these names."""
    if target := request.META.get("RAW_URI") or request.META.get("REQUEST_URI"):
        check_raw_path(target.partition("?")[0].encode("latin-1"))


async def departure(receive: Receive) -> None:
    """Returns when the client has left."""
    while (await receive())["type"] != "http.disconnect":
        pass


def body_of(request: HttpRequest) -> bytes:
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
