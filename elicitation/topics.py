"""The socket's topics: a question's answer, a parked call's outcome, and the inbox."""

import asyncio
import contextlib

from elicitation.delivery import InboxWatch
from elicitation.store import ElicitationStore
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import DELETED
from vendostore.contract.errors import NotFound, Unavailable, VendostoreError
from vendostore.contract.twins import in_thread
from vendostore.contract.watches import Unsubscribe
from vendostore.core.waiting.socket import Subscription, Topic

_RETRY_SECONDS = 0.5


async def _answer(to: Subscription) -> Unsubscribe:
    return await ElicitationStore(to.principals[0]).asubscribe_result(
        to.id,
        lambda question: to.end({"type": "result", "id": to.id, "elicitation": question}),
        on_error=lambda error: to.end(to.error_frame(error)),
    )


async def _outcome(to: Subscription) -> Unsubscribe:
    store = ElicitationStore(to.principals[0])

    async def frame() -> JsonObject:
        try:
            outcome = await store.aget_fallback_result(to.id)
        except VendostoreError as error:
            if isinstance(error, Unavailable) and not error.is_lasting:
                raise  # The socket closes, and the client subscribes again.
            if not isinstance(error, NotFound) or "parked" in error.details:
                return to.error_frame(error)
            outcome = DELETED
        return {"type": "execution", "id": to.id, "execution": outcome}

    return await store.asubscribe_end(to.id, lambda _: to.end(frame))


async def _inbox(to: Subscription) -> Unsubscribe:
    for principal in to.principals:
        principal.require("read", "answer")
    return _Inbox(to).close


class _Inbox:
    """The pending questions of all of a socket's principals."""

    def __init__(self, to: Subscription) -> None:
        self._to, self._loop = to, asyncio.get_running_loop()
        self._queued = self._closed = False
        self._shown: list[tuple[str, str]] | None = None
        self._watch = InboxWatch([each.named_subject() for each in to.principals], self._on_change)

    def close(self) -> None:
        self._closed = True
        self._watch.close()

    def _on_change(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._queue)

    def _queue(self) -> None:
        if not self._queued:
            self._queued = True
            self._to.send(self._frame)

    async def _frame(self) -> JsonObject | None:
        self._queued = False
        if self._closed:
            return None
        try:
            page = await in_thread(self._watch.read)
        except Unavailable as error:
            if error.is_lasting:
                return self._to.error_frame(error)
            self._loop.call_later(_RETRY_SECONDS, self._queue)
            return None
        # A pending question never changes, so the ids tell whether this is news.
        before, self._shown = self._shown, [(each.subject, each.id) for each in page.items]
        if before == self._shown:
            return None
        more = {"next_cursor": page.next_cursor} if page.next_cursor else {}
        return {"type": "inbox", "pending": page.items, **more}


topics = {"result": Topic(_answer), "execution": Topic(_outcome), "inbox": Topic(_inbox, takes_id=False)}
