"""The WebSocket at `/v1/ws`. Apps register its topics.

It is plain ASGI: a Channels consumer would open a channel of its own for each socket, and end with Redis.
"""

import asyncio
import contextlib
import functools
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from vendostore.contract import codec, wire
from vendostore.contract.asgi import AsgiScope, Receive, Send
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Forbidden, Unauthenticated, Unavailable, VendostoreError, invalid
from vendostore.contract.fields import (
    check_choice,
    check_id,
    check_keys,
    check_object,
    check_subject,
    check_text,
)
from vendostore.contract.limits import KIB
from vendostore.contract.watches import Unsubscribe
from vendostore.core.auth.principals import Principal
from vendostore.core.conf import conf
from vendostore.core.domains import domains
from vendostore.core.http.admission import authenticate, authenticate_secret
from vendostore.core.http.lanes import acting_for, lanes
from vendostore.core.http.requests import header
from vendostore.core.http.turns import STALL_SECONDS, Charge
from vendostore.core.waiting.stopping import first_of, until_stopping

AUTH_SECONDS = 5.0
UNAUTHENTICATED, RESTARTING, TRY_LATER = 4401, 1012, 1013

_MAX_FRAME_LENGTH = 16 * KIB
_UNCOUNTED_BYTES = 16 * KIB

# Gives the principals that a socket acts for, for as long as its credentials hold.
Login = Callable[[], Awaitable[Sequence[Principal]]]
# A frame, or what makes one (or None) when its turn comes, so that changes in a row make a single frame.
Outgoing = JsonObject | Callable[[], Awaitable[JsonObject | None]]


class Subscription(NamedTuple):
    """What a topic is given. Use it on the socket's event loop."""

    principals: Sequence[Principal]
    id: Any
    cursor: Any
    send: Callable[[Outgoing], None]
    # Sends a last frame, unless the subscription has ended already.
    end: Callable[[Outgoing], None]
    error_frame: Callable[[VendostoreError], JsonObject]


class Topic(NamedTuple):
    subscribe: Callable[[Subscription], Awaitable[Unsubscribe]]
    takes_id: bool = True
    takes_cursor: bool = False


class _Disconnected(Exception):
    pass


class Socket:
    def __init__(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        self.scope, self._receive, self._send = scope, receive, send
        self._login: Login
        self._principals: Sequence[Principal] = ()
        self._subscriptions: dict[tuple[str, str | None], Unsubscribe] = {}
        self._outbox: asyncio.Queue[Outgoing] = asyncio.Queue()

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
        if header(self.scope, "Authorization") is not None:
            return _as_login(functools.partial(authenticate, self.scope))
        try:
            return _login_by(await asyncio.wait_for(self._next_frame(), AUTH_SECONDS))
        except TimeoutError:
            raise Unauthenticated("No credentials came in time.") from None

    def topic(self, name: str) -> Topic:
        return _topics()[name]

    async def _converse(self) -> None:
        self._login = await self.login()
        self._principals = await self._login()
        subject = self._principals[0].subject
        with lanes().waits.holding_one(subject), acting_for(subject):
            await first_of(self._read_frames(), self._write_frames(), self._recheck())

    async def _recheck(self) -> None:
        interval, checked_at = conf().socket_recheck_seconds, time.monotonic()
        while True:
            await asyncio.sleep(interval)
            try:
                principals = await self._login()
            except Unavailable:
                # One check may fall in an outage. After two, a revocation could have gone unseen too long.
                if time.monotonic() - checked_at >= 2 * interval:
                    raise
                continue
            if _rights(principals) != _rights(self._principals):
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
                frame = check_object(await self._next_frame(), "frame")
                if frame.get("type") == "auth":
                    await self._renew(frame)
                    await self._outbox.join()
                    continue
                check_keys(frame, "frame", ("type", "topic", "id", "cursor"), ("type", "topic"))
                action = check_choice(frame["type"], "type", ("subscribe", "unsubscribe"))
                name, id = check_choice(frame["topic"], "topic", _topics()), frame.get("id")
                if _topics()[name].takes_id:
                    check_id(id, "id")
                elif id is not None:
                    raise invalid("id", f"must be left out for the topic {name}")
                if frame.get("cursor") is not None and not _topics()[name].takes_cursor:
                    raise invalid("cursor", f"must be left out for the topic {name}")
                about = {"topic": name, "id": id}
                if action == "subscribe":
                    await self._subscribe(name, id, frame.get("cursor"))
                elif unsubscribe := self._subscriptions.pop((name, id), None):
                    unsubscribe()
            except VendostoreError as error:
                self._outbox.put_nowait(_error_frame(error, **about))
            # A client that does not read is not read either, so the outbox stays bounded.
            await self._outbox.join()

    async def _renew(self, frame: JsonObject) -> None:
        """Open subscriptions were allowed under the old rights, so the new ones must be the same."""
        login = _login_by(frame)
        if _rights(await login()) != _rights(self._principals):
            raise Forbidden("A socket is renewed only with the same subject, scopes, threads and streams.")
        self._login = login
        self._outbox.put_nowait({"type": "renewed"})

    async def _subscribe(self, name: str, id: str | None, cursor: object) -> None:
        def end(frame: Outgoing) -> None:
            if self._subscriptions.pop((name, id), None):
                self._outbox.put_nowait(frame)

        topic = self.topic(name)
        if (name, id) not in self._subscriptions:
            conf().enforce("max_subscriptions", len(self._subscriptions) + 1, "subscriptions")
            error_frame = functools.partial(_error_frame, topic=name, id=id)
            subscription = Subscription(
                self._principals, id, cursor, self._outbox.put_nowait, end, error_frame
            )
            self._subscriptions[name, id] = await topic.subscribe(subscription)
        self._outbox.put_nowait({"type": "subscribed", "topic": name, "id": id})

    async def _write_frames(self) -> None:
        # A server buffers a frame until the next send returns, or until it drops a client that stalls.
        buffered = Charge(lanes().waiting_memory, self._principals[0].subject)
        try:
            while True:
                try:
                    async with asyncio.timeout(STALL_SECONDS if buffered.amount else None):
                        outgoing = await self._outbox.get()
                except TimeoutError:
                    buffered.set(0)
                    continue
                # Raised here, because a traceback through `_write` would keep the frame in memory.
                if not await self._write(outgoing, buffered):
                    raise buffered.budget.refusal(buffered.subject)
                self._outbox.task_done()
        finally:
            if buffered.amount:
                asyncio.get_running_loop().call_later(STALL_SECONDS, buffered.set, 0)

    async def _write(self, outgoing: Outgoing, buffered: Charge) -> bool:
        if frame := await outgoing() if callable(outgoing) else outgoing:
            data = wire.dumps(frame)
            size = len(data) if len(data) > _UNCOUNTED_BYTES else 0
            if size and not buffered.budget.has_room(buffered.subject):
                return False
            buffered.set(buffered.amount + size)
            await self._send({"type": "websocket.send", "text": data.decode()})
            buffered.set(size)
        return True


def _login_by(given: object) -> Login:
    frame = check_keys(given, "frame", ("type", "token", "subject"), ("type", "token"))
    check_choice(frame["type"], "type", ("auth",))
    subject = None if frame.get("subject") is None else check_subject(frame["subject"])
    return _as_login(functools.partial(authenticate_secret, check_text(frame["token"], "token"), subject))


def _as_login(check: Callable[[], Awaitable[Principal]]) -> Login:
    async def principals() -> list[Principal]:
        return [await check()]

    return principals


def _rights(principals: Sequence[Principal]) -> list[object]:
    return [(each.subject, each.scopes, each.reach) for each in principals]


def _error_frame(error: VendostoreError, **about: object) -> JsonObject:
    return {"type": "error", "error": error.to_wire(), **about}


@functools.cache
def _topics() -> Mapping[str, Topic]:
    return {name: topic for domain in domains() for name, topic in domain.topics().items()}
