"""Lets pages of the origins in `CORS_ORIGINS` call the API with a token. Cookies are never allowed."""

import re

from django.core.exceptions import ImproperlyConfigured
from starlette.middleware.cors import CORSMiddleware

from vendostore.contract.asgi import AsgiApp
from vendostore.core.conf import conf
from vendostore.core.http.endpoints import endpoints

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://(\[[0-9a-f:]+\]|[a-z0-9._-]+)(:[0-9]+)?")
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")


def allows_origin(origin: str) -> bool:
    return not _origins().isdisjoint((origin, "*"))


def with_cors(application: AsgiApp) -> AsgiApp:
    """Wrap what serves the API. With no origins set, this is `application` itself."""
    if not _origins():
        return application
    return CORSMiddleware(
        application,
        allow_origins=sorted(_origins()),
        allow_methods=("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"),
        # Any header: MCP names some after a tool's arguments.
        allow_headers=["*"],
        expose_headers=[
            "Mcp-Session-Id",
            "Retry-After",
            "WWW-Authenticate",
            *(name for each in endpoints().values() for name in each.headers),
        ],
    )


def _origins() -> set[str]:
    """As browsers send them: in lower case, with no last slash and no default port."""
    given = conf().cors_origins
    origins = {_DEFAULT_PORT.sub(r"\1\2", origin.lower().removesuffix("/")) for origin in given}
    if not all(map(_ORIGIN.fullmatch, origins)):
        raise ImproperlyConfigured(
            f'CORS_ORIGINS must list origins such as "https://app.example.com", or "*", but is {given!r}.'
        )
    return origins
