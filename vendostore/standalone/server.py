"""The ready-made ASGI application.

Requests run through Django's WSGI handler on a bounded pool, which is faster than its ASGI handler and
bounds threads and connections. Waits are served around it, with no thread at all.
"""

import asyncio
import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest
from django.urls import ResolverMatch, resolve

from vendostore.contract.asgi import AsgiApp, AsgiScope, Receive, Send, replaying
from vendostore.contract.errors import VendostoreError
from vendostore.core.asgi import wrap
from vendostore.core.http.admission import admit, with_length
from vendostore.core.http.lanes import LARGE_BYTES, on_thread
from vendostore.core.http.replies import error_reply, send_reply
from vendostore.core.http.requests import route_of
from vendostore.core.http.rest import REFUSAL
from vendostore.core.http.turns import Turns
from vendostore.standalone.bridge import bridged
from vendostore.standalone.lifespan import run_lifespan, turn_away

_PAGE_THREADS = 4
_PROBE_THREADS = 4


class BareHandler(WSGIHandler):
    """The API uses no cookies, so it needs none of the middleware."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]

    def resolve_request(self, request: HttpRequest) -> ResolverMatch:
        request.resolver_match = _resolve(request.path_info)
        return request.resolver_match


_resolve = functools.lru_cache(256)(resolve)


def _on_own_threads(handler: WSGIHandler, threads: int, max_body_bytes: int = 0) -> AsgiApp:
    """For requests that have no subject. They share one's allowance, and none of the API's lanes."""
    pool = ThreadPoolExecutor(threads, thread_name_prefix="vendostore-http")
    application = bridged(handler, lambda work: asyncio.wrap_future(pool.submit(work)))
    turns = Turns(threads, "requests for pages", fill=True)

    async def serve(scope: AsgiScope, receive: Receive, send: Send) -> None:
        async def handle(body: bytes, keep: Send) -> None:
            await application(with_length(scope, body), replaying(body, receive), keep)

        try:
            await admit(handler, [turns], handle, scope, receive, send, max_body_bytes)
        except VendostoreError as error:
            await send_reply(error_reply(error), send)

    return serve


def build_application() -> AsgiApp:
    api = bridged(BareHandler(), on_thread)
    pages = _on_own_threads(WSGIHandler(), _PAGE_THREADS, LARGE_BYTES)
    # A frozen database holds every other thread.
    probes = _on_own_threads(BareHandler(), _PROBE_THREADS)
    # These come by IP address, so they skip the check of ALLOWED_HOSTS with the rest of the middleware.
    without_middleware = {
        "/healthz": probes,
        "/readyz": probes,
        "/metrics": _on_own_threads(BareHandler(), 1),
    }

    async def django(scope: AsgiScope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif REFUSAL in scope:
            await send_reply(error_reply(scope[REFUSAL]), send)
        elif route_of(scope).startswith("/v1/"):
            await api(scope, receive, send)
        else:
            await without_middleware.get(route_of(scope).rstrip("/"), pages)(scope, receive, send)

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
