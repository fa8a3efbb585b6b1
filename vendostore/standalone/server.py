"""The ready-made ASGI application.

Requests run through Django's WSGI handler on a bounded pool, which is faster than its ASGI handler and
bounds threads and connections. Waits are served around it, with no thread at all.
"""

import asyncio
from typing import Any

from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler

from vendostore.core.asgi import route_of, with_whole_body, wrap
from vendostore.core.domains import AsgiApp, AsgiScope, Receive, Send
from vendostore.standalone.bridge import on_threads
from vendostore.standalone.lifespan import run_lifespan, turn_away

_API_THREADS = 16
_PAGE_THREADS = 4
_PROBE_THREADS = 4


class BareHandler(WSGIHandler):
    """The API uses no cookies, so it needs none of the middleware."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]


def build_application() -> AsgiApp:
    api = on_threads(BareHandler(), _API_THREADS)
    pages = on_threads(WSGIHandler(), _PAGE_THREADS)
    # A frozen database holds every other thread.
    probes = on_threads(BareHandler(), _PROBE_THREADS)
    # These come by IP address, so they skip the check of ALLOWED_HOSTS with the rest of the middleware.
    without_middleware = {"/healthz": probes, "/readyz": probes, "/metrics": api}

    async def django(scope: AsgiScope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif route_of(scope).startswith("/v1/"):
            await api(scope, receive, send)
        else:
            handler = without_middleware.get(route_of(scope).rstrip("/"), pages)
            await with_whole_body(handler, scope, receive, send)

    wrapped = wrap(django)

    async def application(scope: AsgiScope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await run_lifespan(receive, send)
            return
        try:
            await wrapped(scope, receive, send)
        except asyncio.CancelledError:
            await turn_away(scope, send)

    return application
