"""Serves long polls and sockets ahead of Django's handler, which would give each a thread."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable

from django.core.exceptions import TooManyFieldsSent
from django.http import QueryDict

from elicitation.consumers import Consumer, first_of
from elicitation.inbox.socket import InboxConsumer
from elicitation.serializers import QuestionQuery, WaitQuery
from elicitation.store import ElicitationStore
from elicitation.views import check_wait
from vendostore.contract.errors import VendostoreError
from vendostore.core.asgi import authenticate, replaying, route_of
from vendostore.core.domains import AsgiApp, AsgiScope, Receive, Send
from vendostore.core.stopping import until_stopping


class Waits:
    """A long poll sleeps here, then goes to its ordinary view without `wait`. Only the view ever replies."""

    def __init__(self, application: AsgiApp, prefix: str) -> None:
        self._application = application
        self._sockets = {f"{prefix}/v1/ws": Consumer, f"{prefix}/inbox/ws": InboxConsumer}
        self._poll_route = re.compile(rf"{re.escape(prefix)}/v1/elicitations/([^/]+)(/execution)?/?")

    async def __call__(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket" and (
            consumer := self._sockets.get(route_of(scope).removesuffix("/"))
        ):
            await consumer(scope, receive, send).serve()
        elif (
            scope["type"] == "http"
            and scope["method"] == "GET"
            and scope["query_string"]
            and (match := self._poll_route.fullmatch(route_of(scope)))
        ):
            await self._poll(match[1], bool(match[2]), scope, receive, send)
        else:
            await self._application(scope, receive, send)

    async def _poll(self, id: str, execution: bool, scope: AsgiScope, receive: Receive, send: Send) -> None:
        try:
            query = QueryDict(scope["query_string"], mutable=True)
            fields = (WaitQuery if execution else QuestionQuery).read_query(query)
            seconds = check_wait(fields.get("wait", 0))
        except (VendostoreError, TooManyFieldsSent):
            seconds = 0  # The view will refuse it.
        if not seconds:
            return await self._application(scope, receive, send)

        async def news() -> None:
            with contextlib.suppress(VendostoreError):  # The view will meet it again, and reply.
                store = ElicitationStore((await authenticate(scope)).principal)
                if execution:
                    await store.await_fallback_result(id, seconds)
                else:
                    await store.await_result(id, seconds, session_id=fields.get("session_id"))

        # The core wrapper has read the whole body, so all that can follow it is the client's leaving.
        replay = replaying(await receive(), receive)
        departure: Awaitable[object] = asyncio.ensure_future(receive())
        async with until_stopping():
            if await first_of(news(), departure) is departure:
                return

        del query["wait"]
        await self._application({**scope, "query_string": query.urlencode().encode()}, replay, send)
