"""The socket's topic `thread`: every change to a thread."""

import asyncio
import functools

from threads.following import Position
from threads.store import ThreadStore
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Unavailable, VendostoreError
from vendostore.contract.watches import Unsubscribe
from vendostore.core.conf import conf
from vendostore.core.waiting.socket import Subscription, Topic

_WAIT_SECONDS = 30
_RETRY_SECONDS = 0.5
_FRAME_MESSAGES = 100


class _Follower:
    """It reads only when the socket can send, so a slow client gets fewer frames and holds nothing."""

    def __init__(self, to: Subscription) -> None:
        self._to, self._store = to, ThreadStore(to.principals[0])
        self._cursor = to.cursor
        self._task = asyncio.create_task(self._follow())

    def close(self) -> None:
        self._task.cancel()

    async def _follow(self) -> None:
        while True:
            try:
                await self._store.await_news(self._to.id, _WAIT_SECONDS, self._cursor)
                read: asyncio.Future[None] = asyncio.get_running_loop().create_future()
                self._to.send(functools.partial(self._frame, read))
                await read
            except VendostoreError as error:
                if not isinstance(error, Unavailable) or error.is_lasting:
                    self._to.end(self._to.error_frame(error))
                    return
                await asyncio.sleep(_RETRY_SECONDS)

    async def _frame(self, read: asyncio.Future[None]) -> JsonObject | None:
        try:
            changes = await self._store.achanges(
                self._to.id, self._cursor, limit=min(_FRAME_MESSAGES, conf().max_page_items)
            )
        except VendostoreError as error:
            if not read.cancelled():
                read.set_exception(error)
            return None
        if read.cancelled():
            return None
        read.set_result(None)
        before, self._cursor = self._cursor, changes.cursor
        return None if before == self._cursor else {"type": "changes", "id": self._to.id, "changes": changes}


async def _thread(to: Subscription) -> Unsubscribe:
    to.principals[0].require("read", thread=to.id)
    Position.of(to.cursor)
    return _Follower(to).close


topics = {"thread": Topic(_thread, takes_cursor=True)}
