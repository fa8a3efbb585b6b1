"""Runs a WSGI handler for an ASGI request whose body is already in, with one hop to a thread and back.

A general bridge streams both ways, so it crosses threads several times for each request.
"""

import contextlib
import functools
import io
from collections.abc import Awaitable, Callable
from typing import Any

from a2wsgi.wsgi import build_environ
from django.core.handlers.wsgi import WSGIHandler

from vendostore.contract.asgi import AsgiApp, AsgiScope, Receive, Send


def bridged(handler: WSGIHandler, on_thread: Callable[[Callable[[], Any]], Awaitable[Any]]) -> AsgiApp:
    def respond(scope: Any, body: Any) -> tuple[int, list[tuple[bytes, bytes]], bytes]:
        headers: list[tuple[bytes, bytes]] = []

        def start_response(status: str, pairs: list[tuple[str, str]], *_: object) -> Any:
            headers.extend((name.lower().encode(), value.strip().encode("latin-1")) for name, value in pairs)

        # WSGI spells "-" as "_", so such a name could pass for a header that a gateway has filtered out.
        sent = [pair for pair in scope["headers"] if b"_" not in pair[0]]
        environ: Any = build_environ(scope | {"headers": sent}, body)
        with contextlib.closing(handler(environ, start_response)) as response:
            return response.status_code, headers, b"".join(response)

    async def serve(scope: AsgiScope, receive: Receive, send: Send) -> None:
        body = io.BytesIO((await receive())["body"])
        status, headers, content = await on_thread(functools.partial(respond, scope, body))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    return serve
