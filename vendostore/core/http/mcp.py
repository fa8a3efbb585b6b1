"""Mounts `/mcp`: the host check, credentials, the body limit and the keys of request states."""

import functools
import io

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpResponse
from django.http.request import split_domain_port, validate_host
from django.utils.crypto import salted_hmac

from vendostore.contract import codec, wire
from vendostore.contract.asgi import AsgiScope, Receive, Send
from vendostore.contract.errors import Forbidden, VendostoreError
from vendostore.contract.questions import Question
from vendostore.core.conf import conf
from vendostore.core.http.admission import admit, authenticate
from vendostore.core.http.cors import allows_origin
from vendostore.core.http.lanes import acting_for, lanes
from vendostore.core.http.replies import error_reply, send_reply
from vendostore.core.http.requests import header
from vendostore.core.store import LocalVendostore
from vendostore.core.waiting.stopping import until_stopping
from vendostore.mcp.server import Exchange
from vendostore.mcp.tool import Caller

_JSON_RPC_INVALID_REQUEST = -32600


class _Misdirected(Forbidden):
    http_status = 421


class McpMount:
    """Serves `/mcp` ahead of Django's handler, so that a held call takes no thread."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    async def __call__(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        async def handle(body: bytes, keep: Send) -> None:
            codec.check_value_count(body, conf())
            store = LocalVendostore(principal)
            caller = Caller(
                store=store,
                scopes=principal.scopes,
                identity=f"{principal.key and principal.key.id}:{principal.subject or ''}",
                base_url=origin + scope.get("root_path", "") + self._prefix,
                wait=functools.partial(_hold, scope, store),
            )
            with acting_for(principal.subject):
                await Exchange(caller, _state_keys(), conf().max_question_seconds).serve(
                    body, scope, receive, keep
                )

        try:
            origin = _checked_origin(scope)
            principal = await authenticate(scope)
            # A call may be held for an answer, so it takes a turn for each use of the store, not one in all.
            await admit(principal.subject, (), handle, scope, receive, send)
        except VendostoreError as error:
            await send_reply(_refusal(error), send)


async def _hold(scope: AsgiScope, store: LocalVendostore, id: str, seconds: float) -> Question:
    question = None
    with lanes().waits.holding_one(store.principal.subject):
        async with until_stopping():
            question = await store.elicitation.await_result(id, seconds)
    await authenticate(scope)  # The key may have been revoked meanwhile.
    return question or await store.elicitation.await_result(id, 0)


def _checked_origin(scope: AsgiScope) -> str:
    """This server's scheme and host. Django judges them, as the SDK knows no `*` or `.example.com`."""
    request = ASGIRequest(
        {**scope, "query_string": b"", "headers": _without_content_type(scope)}, io.BytesIO()
    )
    try:
        host = request.get_host()
    except DisallowedHost:
        raise _Misdirected("The Host header is not in this server's ALLOWED_HOSTS.") from None
    if (page := header(scope, "Origin")) is not None and not allows_origin(page):
        allowed = [*settings.ALLOWED_HOSTS, split_domain_port(host)[0]]
        domain = split_domain_port(page.partition("://")[2])[0]
        if not domain or not validate_host(domain, allowed):
            raise Forbidden("The Origin header is not in this server's ALLOWED_HOSTS or CORS_ORIGINS.")
    return f"{request.scheme}://{host}"


def _without_content_type(scope: AsgiScope) -> list[tuple[bytes, bytes]]:
    """Django would parse it, and raises on some that are malformed."""
    return [pair for pair in scope["headers"] if pair[0] != b"content-type"]


def _state_keys() -> list[bytes]:
    secrets = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    keys = (salted_hmac("vendostore.mcp", "request state", each, algorithm="sha256") for each in secrets)
    return list(dict.fromkeys(key.digest() for key in keys))


def _refusal(error: VendostoreError) -> HttpResponse:
    """In JSON-RPC's shape, since clients show the message of no other."""
    reply = error_reply(error)
    problem = {"code": _JSON_RPC_INVALID_REQUEST, "message": error.message, "data": error.to_wire()}
    reply.content = wire.dumps({"jsonrpc": "2.0", "id": None, "error": problem})
    reply["Content-Length"] = len(reply.content)
    return reply
