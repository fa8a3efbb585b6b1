"""Remembers, with no state on the server, that a client of an older revision has no forms.

Such a client declares its capabilities only in `initialize`, but sends back the session id of that reply
with every request. So only a client without forms is given an id, and any other counts as having them.
The id needs no signature: a model cannot set headers, and the key's holder could answer over REST anyway.
"""

import secrets
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

from vendostore.contract.asgi import AsgiScope, Message, Send
from vendostore.mcp.forms import has_mode

_HEADER = b"mcp-session-id"
_NO_FORMS = b"no-forms."


class Handshake:
    """Give the SDK `send`, and this as middleware."""

    def __init__(self, scope: AsgiScope, send: Send) -> None:
        self.declared_no_forms = dict(scope["headers"]).get(_HEADER, b"").startswith(_NO_FORMS)
        self._send = send
        self._new_id: bytes | None = None

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)  # First, so that the SDK has checked the parameters.
        hello = ctx.params if ctx.method == "initialize" and ctx.request_id is not None else None
        if hello and not has_mode(hello["capabilities"].get("elicitation"), "form"):
            self._new_id = _NO_FORMS + secrets.token_hex(16).encode()
        return result

    async def send(self, message: Message) -> None:
        if self._new_id and message["type"] == "http.response.start":
            message = {**message, "headers": [*message["headers"], (_HEADER, self._new_id)]}
        await self._send(message)
