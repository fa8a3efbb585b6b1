"""The WebSocket at `/v1/ws`.

It is plain ASGI: a Channels consumer would open a channel of its own for each socket, and end with Redis.
"""

import asyncio
import contextlib
import functools
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from elicitation.delivery import InboxWatch
from elicitation.store import ElicitationStore
from vendostore.contract import codec, wire
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Unauthenticated, Unavailable, VendostoreError, invalid
from vendostore.contract.fields import check_choice, check_id, check_keys, check_subject, check_text
from vendostore.contract.limits import KIB
from vendostore.contract.twins import in_thread
from vendostore.contract.watches import Unsubscribe
from vendostore.core import credentials
from vendostore.core.asgi import header
from vendostore.core.conf import conf
from vendostore.core.domains import AsgiScope, Receive, Send
from vendostore.core.principals import Principal
from vendostore.core.stopping import until_stopping

AUTH_SECONDS = 5.0
UNAUTHENTICATED, RESTARTING, TRY_LATER = 4401, 1012, 1013

_MAX_FRAME_LENGTH = 16 * KIB
_RETRY_SECONDS = 0.5
_TOPICS = ("result", "execution", "inbox")
_INBOX = ("inbox", None)
# Stands in the outbox for the inbox as it will be when its turn comes, so changes in a row make one frame.
_CURRENT_INBOX: JsonObject = {}

# Blocking. Gives the principals that a socket acts for, for as long as its credentials hold.
Login = Callable[[], Sequence[Principal]]


class _Disconnected(Exception):
    pass


async def first_of(*jobs: Awaitable[Any]) -> asyncio.Future[Any]:
    """Run until one job ends, and cancel the others. Returns that job's task, or raises its error."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    errors = [error for task in done if (error := task.exception())]
    if errors:
        raise errors[0]
    return done.pop()


class Consumer:
    """One socket. The inbox topic covers all its principals; the other topics use the first."""

    def __init__(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        self.scope, self._receive, self._send = scope, receive, send
        self._principals: Sequence[Principal] = ()
        self._subscriptions: dict[tuple[str, str | None], Unsubscribe] = {}
        self._outbox: asyncio.Queue[JsonObject] = asyncio.Queue()
        self._inbox_queued = False
        self._inbox_shown: list[tuple[str, str]] | None = None

    async def serve(self) -> None:
        await self._receive()
        with contextlib.suppress(_Disconnected, OSError):
            # Accepted first: a browser cannot see the code of a refused handshake.
            await self._send({"type": "websocket.accept"})
            try:
                async with until_stopping():
                    await self._converse()
                code = RESTARTING
            except Unavailable:
                code = TRY_LATER
            except VendostoreError:
                code = UNAUTHENTICATED
            finally:
                for unsubscribe in self._subscriptions.values():
                    unsubscribe()
            await self._send({"type": "websocket.close", "code": code})

    async def login(self) -> Login:
        """Find the credentials: in the headers, or else in the first frame."""
        check: Callable[[], credentials.Credential]
        if (authorization := header(self.scope, "Authorization")) is not None:
            subject = header(self.scope, wire.SUBJECT_HEADER)
            check = functools.partial(credentials.from_headers, authorization, subject)
        else:
            try:
                first = await asyncio.wait_for(self._next_frame(), AUTH_SECONDS)
            except TimeoutError:
                raise Unauthenticated("No credentials came in time.") from None
            frame = check_keys(first, "frame", ("type", "token", "subject"), ("type", "token"))
            check_choice(frame["type"], "type", ("auth",))
            subject = None if frame.get("subject") is None else check_subject(frame["subject"])
            check = functools.partial(credentials.authenticate, check_text(frame["token"], "token"), subject)
        return lambda: [check().principal]

    async def _converse(self) -> None:
        login = await self.login()
        self._principals = await in_thread(login)
        self._store = ElicitationStore(self._principals[0])
        await first_of(self._read_frames(), self._write_frames(), self._recheck(login))

    async def _recheck(self, login: Login) -> None:
        interval, checked_at = conf().socket_recheck_seconds, time.monotonic()
        while True:
            await asyncio.sleep(interval)
            try:
                principals = await in_thread(login)
            except Unavailable:
                # One check may fall in an outage. After two, a revocation could have gone unseen too long.
                if time.monotonic() - checked_at >= 2 * interval:
                    raise
                continue
            if principals != self._principals:
                raise Unauthenticated("The credentials have changed.")
            checked_at = time.monotonic()

    async def _next_frame(self) -> Any:
        message = await self._receive()
        if message["type"] == "websocket.disconnect":
            raise _Disconnected
        text = message.get("text")
        if text is None or len(text) > _MAX_FRAME_LENGTH:
            raise invalid("frame", f"must be text of at most {_MAX_FRAME_LENGTH:,} characters")
        return codec.parse(text, "frame", conf())

    async def _read_frames(self) -> None:
        while True:
            about: JsonObject = {}
            try:
                frame = check_keys(
                    await self._next_frame(), "frame", ("type", "topic", "id"), ("type", "topic")
                )
                action = check_choice(frame["type"], "type", ("subscribe", "unsubscribe"))
                topic, id = check_choice(frame["topic"], "topic", _TOPICS), frame.get("id")
                if topic != "inbox":
                    check_id(id, "id")
                elif id is not None:
                    raise invalid("id", "must be left out for the topic inbox")
                about = {"topic": topic, "id": id}
                if action == "subscribe":
                    await self._subscribe(topic, id)
                elif unsubscribe := self._subscriptions.pop((topic, id), None):
                    unsubscribe()
            except VendostoreError as error:
                self._outbox.put_nowait({"type": "error", "error": error.to_wire(), **about})
            # A client that does not read is not read either, so the outbox stays bounded.
            await self._outbox.join()

    async def _subscribe(self, topic: str, id: Any) -> None:
        def end_with(frame: JsonObject) -> None:
            if self._subscriptions.pop((topic, id), None):
                self._outbox.put_nowait(frame)

        def deliver(value: object) -> None:
            end_with({"type": topic, "id": id, "elicitation" if topic == "result" else "execution": value})

        def fail(error: VendostoreError) -> None:
            end_with({"type": "error", "error": error.to_wire(), "topic": topic, "id": id})

        if (topic, id) not in self._subscriptions:
            conf().enforce("max_subscriptions", len(self._subscriptions) + 1, "subscriptions")
            if topic == "result":
                unsubscribe = await self._store.asubscribe_result(id, deliver, on_error=fail)
            elif topic == "execution":
                unsubscribe = await self._store.asubscribe_fallback_result(id, deliver, on_error=fail)
            else:
                unsubscribe = self._watch_inbox()
            self._subscriptions[topic, id] = unsubscribe
        self._outbox.put_nowait({"type": "subscribed", "topic": topic, "id": id})

    def _watch_inbox(self) -> Unsubscribe:
        loop = asyncio.get_running_loop()

        def on_change() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._queue_inbox)

        for principal in self._principals:
            principal.require("read", "answer")
        self._inbox = InboxWatch([principal.named_subject() for principal in self._principals], on_change)
        self._inbox_shown = None
        return self._inbox.close

    def _queue_inbox(self) -> None:
        if not self._inbox_queued:
            self._inbox_queued = True
            self._outbox.put_nowait(_CURRENT_INBOX)

    async def _write_frames(self) -> None:
        while True:
            frame = await self._outbox.get()
            if frame := await self._current_inbox() if frame is _CURRENT_INBOX else frame:
                await self._send({"type": "websocket.send", "text": wire.dumps(frame).decode()})
            self._outbox.task_done()

    async def _current_inbox(self) -> JsonObject:
        """The inbox frame, or an empty one for nothing to send."""
        self._inbox_queued = False
        if _INBOX not in self._subscriptions:
            return {}
        try:
            page = await in_thread(self._inbox.read)
        except Unavailable as error:
            if error.details:  # A wrong secret, which no retry mends.
                return {"type": "error", "error": error.to_wire(), "topic": "inbox", "id": None}
            asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._queue_inbox)
            return {}
        # A pending question never changes, so the ids tell whether this is news.
        before, self._inbox_shown = self._inbox_shown, [(each.subject, each.id) for each in page.items]
        if before == self._inbox_shown:
            return {}
        more = {"next_cursor": page.next_cursor} if page.next_cursor else {}
        return {"type": "inbox", "pending": page.items, **more}
