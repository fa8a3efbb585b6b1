"""The ready-made ASGI application.

Requests run through Django's WSGI handler on a bounded pool, which is faster than its ASGI handler and
bounds threads and connections. Waits are served around it, with no thread at all.
"""

from typing import Any

from a2wsgi import WSGIMiddleware
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler

from vendostore.core.asgi import route_of, with_whole_body, wrap
from vendostore.core.domains import AsgiApp, AsgiScope, Receive, Send
from vendostore.standalone.lifespan import run_lifespan

_API_THREADS = 16
_PAGE_THREADS = 4
# Probes come by IP address, so they skip the check of ALLOWED_HOSTS with the rest of the middleware.
_WITHOUT_MIDDLEWARE = ("/v1/", "/healthz", "/readyz")


class BareHandler(WSGIHandler):
    """The API uses no cookies, so it needs none of the middleware."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]


def build_application() -> AsgiApp:
    api = _on_threads(BareHandler(), _API_THREADS)
    pages = _on_threads(WSGIHandler(), _PAGE_THREADS)

    async def django(scope: AsgiScope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif route_of(scope).startswith("/v1/"):
            await api(scope, receive, send)
        else:
            handler = api if route_of(scope).startswith(_WITHOUT_MIDDLEWARE) else pages
            await with_whole_body(handler, scope, receive, send)

    wrapped = wrap(django)

    async def application(scope: AsgiScope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await run_lifespan(receive, send)
        else:
            await wrapped(scope, receive, send)

    return application


def _on_threads(handler: Any, threads: int) -> Any:
    return WSGIMiddleware(handler, workers=threads)
