"""Big writes wait their turn on the event loop, so that they never hold all of the server's threads."""

import asyncio
import re
from weakref import WeakKeyDictionary

from vendostore.contract.limits import KIB
from vendostore.core.asgi import header, route_of
from vendostore.core.domains import AsgiApp, AsgiScope, Receive, Send

# Two lanes, so that a middling write does not wait for huge ones. Smaller writes do not wait at all.
_MIDDLING = 4 * KIB
_HUGE = 64 * KIB
_WRITES_A_LANE = 3


def admit_writes(application: AsgiApp, prefix: str) -> AsgiApp:
    embeds = re.compile(rf"{re.escape(prefix)}/v1/(sessions/[^/]+/entries(/[^/]+)?|toolsets/[^/]+)/?")
    lanes: WeakKeyDictionary[asyncio.AbstractEventLoop, list[asyncio.Semaphore]] = WeakKeyDictionary()

    async def serve(scope: AsgiScope, receive: Receive, send: Send) -> None:
        is_write = scope.get("method") in ("POST", "PUT") and embeds.fullmatch(route_of(scope))
        size = int(header(scope, "Content-Length") or 0) if is_write else 0
        if size < _MIDDLING:
            return await application(scope, receive, send)
        loop = asyncio.get_running_loop()
        if loop not in lanes:
            lanes[loop] = [asyncio.Semaphore(_WRITES_A_LANE), asyncio.Semaphore(_WRITES_A_LANE)]
        async with lanes[loop][size >= _HUGE]:
            await application(scope, receive, send)

    return serve
