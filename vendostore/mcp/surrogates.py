"""Lone surrogates, such as half an emoji. The store keeps them, but the SDK's JSON parser refuses them."""

import dataclasses
import json
import re
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

from vendostore.contract.codec import JsonObject

_SURROGATE = re.compile("[\ud800-\udfff]")
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")


def holds_surrogates(value: object) -> bool:
    return _SURROGATE.search(json.dumps(value, ensure_ascii=False)) is not None


class Detour:
    """Takes a request's payloads round the SDK's parser. Give the SDK `body`, and this as middleware."""

    def __init__(self, body: bytes) -> None:
        self.body = body
        self._payloads: JsonObject = {}
        if not _SURROGATE_ESCAPE.search(body):
            return
        try:
            request = json.loads(body)
            params = request["params"]
            self._payloads = {key: params[key] for key in ("arguments", "inputResponses") if key in params}
            self.body = json.dumps(request, ensure_ascii=False).encode(errors="replace")
        except (ValueError, RecursionError, TypeError, KeyError):
            pass  # Not a call with payloads: the SDK says what is wrong with it.

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        if self._payloads:
            ctx = dataclasses.replace(ctx, params={**(ctx.params or {}), **self._payloads})
        return await call_next(ctx)
