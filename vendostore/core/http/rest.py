"""A REST request under ASGI: its key first, then any wait, and then its view, in the subject's turn."""

import asyncio
import contextlib
import functools
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from django.urls import Resolver404, URLResolver
from django.urls.resolvers import RoutePattern

from vendostore.contract.asgi import AsgiApp, AsgiScope, Receive, Send, replaying
from vendostore.contract.errors import Unavailable, VendostoreError
from vendostore.contract.limits import KIB
from vendostore.core.auth.principals import Principal
from vendostore.core.http.admission import admit, authenticate, with_length
from vendostore.core.http.endpoints import Endpoint
from vendostore.core.http.lanes import acting_for, lanes
from vendostore.core.http.replies import error_reply, no_such_route, send_reply
from vendostore.core.http.requests import check_raw_path, departure
from vendostore.core.http.routes import Route
from vendostore.core.http.spooling import Upload
from vendostore.core.http.viewsets import route_patterns
from vendostore.core.waiting.stopping import first_of, until_stopping

# In the scope of a request that was not admitted: the error that our view would give.
REFUSAL = "vendostore.refusal"


class Found(NamedTuple):
    url: str
    by_method: Mapping[str, Route]
    ids: Mapping[str, str]


# An agent calls the same few paths turn after turn.
@functools.lru_cache(256)
def find_routes(path: str) -> Found | None:
    try:
        match = _resolver().resolve(path)
    except Resolver404:
        return None
    routes = vars(match.func)["initkwargs"]["routes"]
    return Found(next(iter(routes.values())).url, routes, match.kwargs)


async def serve_rest(
    application: AsgiApp, found: Found | None, scope: AsgiScope, receive: Receive, send: Send
) -> None:
    async def handle(body: bytes, keep: Send) -> None:
        await application(with_length(scope, body), replaying(body, receive), keep)

    try:
        principal = await _identify(application, found is not None, scope, receive, send)
        if principal is None or found is None:
            return
        if (route := found.by_method.get(scope["method"])) and route.waits:
            query = scope["query_string"].decode("latin-1")
            if seconds := route.read(query, b"").get("wait"):
                with Upload(principal.subject) as upload:
                    if not await upload.receive(scope, receive, KIB):
                        return
                    arguments = route.read(query, upload.read())
                del arguments["wait"]
                if not await _hold(route, principal, seconds, {**found.ids, **arguments}, receive):
                    return
                rest = [pair for pair in parse_qsl(query, keep_blank_values=True) if pair[0] != "wait"]
                scope, receive = {**scope, "query_string": urlencode(rest).encode()}, replaying(b"", receive)
        await admit(principal.subject, [lanes().database], handle, scope, receive, send)
    except VendostoreError as error:
        await send_reply(error_reply(error), send)


async def serve_endpoint(
    application: AsgiApp, endpoint: Endpoint, name: str, scope: AsgiScope, receive: Receive, send: Send
) -> None:
    try:
        if principal := await _identify(application, True, scope, receive, send):
            await endpoint.serve(principal, name, scope, receive, send)
    except VendostoreError as error:
        await send_reply(error_reply(error), send)


async def _identify(
    application: AsgiApp, is_ours: bool, scope: AsgiScope, receive: Receive, send: Send
) -> Principal | None:
    """None if the request was refused, and so passed to the host."""
    check_raw_path(scope.get("raw_path") or b"")
    try:
        if not is_ours:
            raise no_such_route(scope["path"])
        return await authenticate(scope)
    except Unavailable:
        raise
    except VendostoreError as refusal:
        # A host may have routes of its own here, or middleware that answers or logs such requests.
        await application({**scope, REFUSAL: refusal}, receive, send)
        return None


async def _hold(
    route: Route, principal: Principal, seconds: float, arguments: Mapping[str, object], receive: Receive
) -> bool:
    """Sleep until there is news, with no thread. False if the client left. Only the view ever replies."""

    async def news() -> None:
        # The view will meet the same error, and reply.
        with contextlib.suppress(VendostoreError):
            await getattr(route.store(principal), f"a{route.waits}")(timeout=seconds, **arguments)

    with lanes().waits.holding_one(principal.subject), acting_for(principal.subject):
        async with until_stopping():
            left = asyncio.ensure_future(departure(receive))
            return await first_of(news(), left) is not left
    return True


@functools.cache
def _resolver() -> URLResolver:
    return URLResolver(RoutePattern("/v1/"), route_patterns())
