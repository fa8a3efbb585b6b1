"""The one ASGI wrapper. It admits the API's requests, and serves waits, streams and MCP without a thread."""

import functools
from urllib.parse import unquote

from django.core.exceptions import ImproperlyConfigured
from django.urls import NoReverseMatch, get_script_prefix, reverse

from vendostore.contract.asgi import AsgiApp, AsgiScope, Receive, Send
from vendostore.core.conf import conf
from vendostore.core.domains import domains
from vendostore.core.http.cors import with_cors
from vendostore.core.http.endpoints import find_endpoint
from vendostore.core.http.metrics import counting_request, counting_socket
from vendostore.core.http.requests import route_of
from vendostore.core.http.rest import find_routes, serve_endpoint, serve_rest


def wrap(application: AsgiApp, prefix: str | None = None) -> AsgiApp:
    """Add admission, long polls, sockets, live streams and MCP to a Django ASGI application.

    `prefix` is where our URLs are included. Give it only if that is not in `ROOT_URLCONF`.
    """
    prefix = f"/{(_included_at() if prefix is None else prefix).strip('/')}".rstrip("/")
    mcp = _mcp_mount(prefix) if conf().serve_mcp else None
    sockets = {f"{prefix}/{path}": kind for domain in domains() for path, kind in domain.sockets().items()}

    @with_cors
    async def serve_api(scope: AsgiScope, receive: Receive, send: Send) -> None:
        path = route_of(scope).removeprefix(prefix).removesuffix("/")
        handler: AsgiApp
        if mcp and path == "/mcp":
            label, handler = path, mcp
        elif own := find_endpoint(path):
            label, handler = own[0].url, functools.partial(serve_endpoint, application, *own)
        elif found := find_routes(path):
            label, handler = found.url, functools.partial(serve_rest, application, found)
        else:
            label, handler = "other", functools.partial(serve_rest, application, None)
        await counting_request(label, handler, scope, receive, send)

    async def serve(scope: AsgiScope, receive: Receive, send: Send) -> None:
        path = route_of(scope).removesuffix("/") if "path" in scope else ""
        if scope["type"] == "websocket" and path in sockets:
            with counting_socket():
                await sockets[path](scope, receive, send).serve()
        elif scope["type"] == "http" and (
            (mcp and path == f"{prefix}/mcp") or f"{path}/".startswith(f"{prefix}/v1/")
        ):
            await serve_api(scope, receive, send)
        else:
            await application(scope, receive, send)

    return serve


def _mcp_mount(prefix: str) -> AsgiApp:
    # The SDK takes most of a second to load. Start-up pays that, since a client whose first request is slow
    # falls back to an older revision, and loses its forms.
    from vendostore.core.http.mcp import McpMount

    return McpMount(prefix)


def _included_at() -> str:
    try:
        address = unquote(reverse("vendostore:openapi"))
    except NoReverseMatch:
        raise ImproperlyConfigured('Add include("vendostore.core.urls") to the project\'s URLs.') from None
    return address.removeprefix(get_script_prefix()).removesuffix("openapi.json")
