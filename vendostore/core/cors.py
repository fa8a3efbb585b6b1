"""Lets pages of the origins in `CORS_ORIGINS` call the API with a token. Cookies are never allowed."""

import re
from collections.abc import MutableMapping
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from vendostore.core.conf import conf
from vendostore.core.domains import AsgiApp, AsgiScope, Receive, Send

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://(\[[0-9a-f:]+\]|[a-z0-9._-]+)(:[0-9]+)?")
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")
_EXPOSED = (b"access-control-expose-headers", b"Retry-After, WWW-Authenticate")
_PREFLIGHT = [
    (b"access-control-allow-methods", b"GET, HEAD, POST, PUT, PATCH, DELETE"),
    (b"access-control-max-age", b"600"),
]


def allows_origin(origin: str) -> bool:
    return not _origins().isdisjoint((origin, "*"))


def with_cors(application: AsgiApp) -> AsgiApp:
    """Wrap what serves the API. With no origins set, this is `application` itself."""
    if not _origins():
        return application

    async def serve(scope: AsgiScope, receive: Receive, send: Send) -> None:
        given = dict(scope["headers"])
        added = [(b"vary", b"Origin")]
        if b"origin" in given and allows_origin(given[b"origin"].decode("latin-1")):
            added += [(b"access-control-allow-origin", given[b"origin"]), _EXPOSED]
            if scope.get("method") == "OPTIONS" and b"access-control-request-method" in given:
                # Any header: MCP names some after a tool's arguments.
                asked = (b"access-control-allow-headers", given.get(b"access-control-request-headers", b""))
                await send(
                    {"type": "http.response.start", "status": 204, "headers": [*added, *_PREFLIGHT, asked]}
                )
                return await send({"type": "http.response.body"})

        async def send_with_headers(message: MutableMapping[str, Any]) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message.get("headers", ()), *added]}
            await send(message)

        await application(scope, receive, send_with_headers)

    return serve


def _origins() -> set[str]:
    """As browsers send them: in lower case, with no last slash and no default port."""
    given = conf().cors_origins
    origins = {_DEFAULT_PORT.sub(r"\1\2", origin.lower().removesuffix("/")) for origin in given}
    if not all(map(_ORIGIN.fullmatch, origins)):
        raise ImproperlyConfigured(
            f'CORS_ORIGINS must list origins such as "https://app.example.com", or "*", but is {given!r}.'
        )
    return origins
