"""The one ASGI wrapper. It reads request bodies without a thread, and lets each app serve its own waits."""

import asyncio
import functools
import tempfile
from collections.abc import MutableMapping
from typing import Any
from urllib.parse import unquote

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpResponse
from django.urls import NoReverseMatch, get_script_prefix, reverse

from vendostore.contract.errors import Unavailable, VendostoreError
from vendostore.contract.limits import MIB
from vendostore.contract.twins import in_thread
from vendostore.contract.wire import SUBJECT_HEADER
from vendostore.core import credentials
from vendostore.core.conf import conf
from vendostore.core.cors import with_cors
from vendostore.core.domains import AsgiApp, AsgiScope, Receive, Send, domains
from vendostore.core.metrics import with_metrics
from vendostore.core.rest.replies import error_reply
from vendostore.core.rest.viewsets import check_raw_path, too_large

# Past this, a body that is arriving or waiting for its turn is kept in a temporary file.
_SPOOL_BYTES = MIB
# A larger body needs a valid credential, and a turn: decoded, it can take many times its size.
_LARGE_BODY_BYTES = 3 * MIB
_LARGE_BODIES_AT_ONCE = 2
# So that a long poll or a slow reader cannot keep the others out.
_TURN_SECONDS = 20


def wrap(application: AsgiApp, prefix: str | None = None) -> AsgiApp:
    """Add long polls and sockets to a Django ASGI application.

    `prefix` is where our URLs are included. Give it only if that is not in `ROOT_URLCONF`.
    """
    prefix = f"/{(_included_at() if prefix is None else prefix).strip('/')}".rstrip("/")
    for domain in domains():
        application = domain.wrap_asgi(application, prefix)

    async def serve_api(scope: AsgiScope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and route_of(scope).startswith(f"{prefix}/v1/"):
            await with_whole_body(application, scope, receive, send)
        else:
            await application(scope, receive, send)

    api = with_metrics(with_cors(serve_api), prefix)
    api_routes = (f"{prefix}/v1/", f"{prefix}/mcp/")

    async def serve(scope: AsgiScope, receive: Receive, send: Send) -> None:
        is_api = "path" in scope and f"{route_of(scope)}/".startswith(api_routes)
        await (api if is_api else application)(scope, receive, send)

    return serve


def _included_at() -> str:
    try:
        address = unquote(reverse("vendostore:openapi"))
    except NoReverseMatch:
        raise ImproperlyConfigured('Add include("vendostore.core.urls") to the project\'s URLs.') from None
    return address.removeprefix(get_script_prefix()).removesuffix("openapi.json")


def route_of(scope: AsgiScope) -> str:
    """The path as the URL patterns see it."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path


def header(scope: AsgiScope, name: str) -> str | None:
    wanted = name.lower().encode()
    values = [value for key, value in scope["headers"] if key == wanted]
    return b",".join(values).decode("latin-1") if values else None


async def authenticate(scope: AsgiScope) -> credentials.Credential:
    headers = header(scope, "Authorization"), header(scope, SUBJECT_HEADER)
    return await in_thread(credentials.from_headers, *headers)


async def send_reply(reply: HttpResponse, send: Send) -> None:
    headers = [(name.lower().encode(), value.encode("latin-1")) for name, value in reply.items()]
    await send({"type": "http.response.start", "status": reply.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": reply.content})


def replaying(message: MutableMapping[str, Any], receive: Receive) -> Receive:
    """A `receive` that first gives back a message which was already read."""
    unread = [message]

    async def replay() -> MutableMapping[str, Any]:
        return unread.pop() if unread else await receive()

    return replay


async def with_whole_body(application: AsgiApp, scope: AsgiScope, receive: Receive, send: Send) -> None:
    """Call `application` once the body is in, with its length, so a slow upload holds no thread."""
    try:
        check_raw_path(scope.get("raw_path") or b"")
        body = await read_body(scope, receive)
    except VendostoreError as error:
        return await send_reply(error_reply(error), send)
    if body is None:
        return
    framing = (b"content-length", b"transfer-encoding")
    headers = [pair for pair in scope["headers"] if pair[0] not in framing]
    replay = replaying({"type": "http.request", "body": body}, receive)
    await application({**scope, "headers": [*headers, (b"content-length", b"%d" % len(body))]}, replay, send)


async def read_body(scope: AsgiScope, receive: Receive) -> bytes | None:
    """The whole body, within its limit. None if the client left."""
    declared = header(scope, "Content-Length") or ""
    if declared.isdecimal() and int(declared) > conf().max_body_bytes:
        raise too_large()
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        more = True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            before, chunk, more = spool.tell(), message.get("body", b""), message.get("more_body", False)
            if before + len(chunk) > conf().max_body_bytes:
                raise too_large()
            if before <= _LARGE_BODY_BYTES < before + len(chunk):
                await authenticate(scope)
            try:
                spool.write(chunk)
            except OSError as error:
                raise Unavailable(f"The server cannot buffer the body: {error.strerror}.") from error
        if spool.tell() > _LARGE_BODY_BYTES:
            await _take_turn()
        spool.seek(0)
        return spool.read()


async def _take_turn() -> None:
    """Wait until few large bodies are in memory. The turn ends with the request's task, or lapses."""
    turns = _turns(asyncio.get_running_loop())
    await turns.acquire()
    request = asyncio.current_task()
    assert request is not None
    turn = asyncio.ensure_future(asyncio.wait([request], timeout=_TURN_SECONDS))
    turn.add_done_callback(lambda _: turns.release())


@functools.lru_cache(maxsize=1)
def _turns(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(_LARGE_BODIES_AT_ONCE)
