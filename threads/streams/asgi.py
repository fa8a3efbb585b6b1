"""Streams behind the ASGI wrapper: appends share commits, and live readers hold no thread."""

import asyncio
import contextlib
import functools
import random
import time
from dataclasses import dataclass
from urllib.parse import quote

from threads.streams import appends, protocol
from threads.streams.events import HEARTBEAT, Events
from threads.streams.protocol import SAFE_HEADERS, Read, Reply, Request
from threads.streams.shared_commits import MAX_SHARED_BYTES, shared_commits
from threads.streams.store import StreamStore
from vendostore.contract.asgi import AsgiScope, Message, Receive, Send
from vendostore.contract.errors import Unavailable, VendostoreError
from vendostore.contract.limits import KIB
from vendostore.contract.streams import Feed
from vendostore.core.auth.principals import Principal
from vendostore.core.http import spooling
from vendostore.core.http.admission import admit, authenticate
from vendostore.core.http.lanes import acting_for, lanes, on_thread, run
from vendostore.core.http.requests import departure
from vendostore.core.waiting.stopping import first_of, until_stopping

# Under the idle timeouts of common proxies.
_HEARTBEAT_SECONDS = 15.0
# How long a reader is sent data before its key or token is checked again.
_RECHECK_SECONDS = 1.0
_UNSPOOLED_BYTES = 32 * KIB


async def serve(principal: Principal, name: str, scope: AsgiScope, receive: Receive, send: Send) -> None:
    headers = {key.decode("latin-1"): value.decode("latin-1") for key, value in scope["headers"]}
    request = Request(scope["method"], name, scope["query_string"].decode("latin-1"), headers)
    store = StreamStore(principal)
    try:
        protocol.check_supported(request)
        if request.method == "POST" and _is_small(headers.get("content-length", "")):
            await _append(store, request, scope, receive, send)
        elif request.method == "GET" and (read := protocol.parse_read(request)).live:
            await _read_live(store, request, read, scope, receive, send)
        else:
            await _answer(store, request, scope, receive, send)
    except Exception as error:
        await _send(protocol.refusal(error), send)


def _is_small(length: str) -> bool:
    return length.isdecimal() and int(length) <= MAX_SHARED_BYTES


async def _answer(
    store: StreamStore, request: Request, scope: AsgiScope, receive: Receive, send: Send
) -> None:
    url = f"{scope.get('scheme', 'http')}://{request.headers.get('host', 'localhost')}{quote(scope['path'])}"

    async def handle(body: bytes, keep: Send) -> None:
        await _send(await on_thread(functools.partial(protocol.answer, store, request, body, url)), keep)

    await admit(store.subject, [lanes().database], handle, scope, receive, send)


async def _append(
    store: StreamStore, request: Request, scope: AsgiScope, receive: Receive, send: Send
) -> None:
    with spooling.Upload(store.subject) as upload:
        if not await upload.receive(scope, receive):
            return
        append = protocol.parse_append(request, upload.read())
        checked = store.check_write(request.name, append)
        outcome = await shared_commits(asyncio.get_running_loop()).commit(checked)
        if outcome.kind == "locked":
            # It waits for the stream alone, in its subject's own turn.
            write = functools.partial(store.write, request.name, append)
            result = await run(lanes().database, store.subject, write)
        else:
            result = appends.result(checked.append, outcome)
    await _send(protocol.appended(append, result), send)


async def _read_live(
    store: StreamStore, request: Request, read: Read, scope: AsgiScope, receive: Receive, send: Send
) -> None:
    feed = store.feed(request.name, read.offset)
    with contextlib.closing(feed), lanes().waits.holding_one(store.subject), acting_for(store.subject):
        if read.live == "sse":
            serving = _send_events(feed, read, store.subject, scope, send)
        else:
            serving = _poll(feed, request, read, store.subject, scope, send)
        await first_of(serving, departure(receive))


async def _poll(feed: Feed, request: Request, read: Read, subject: str, scope: AsgiScope, send: Send) -> None:
    chunk = await feed.anext(0)
    if not (chunk or chunk.closed):
        async with until_stopping():
            chunk = await feed.anext(read.seconds)
        await authenticate(scope)
    with spooling.Reply(subject) as reply:
        await _send(protocol.chunk_reply(request, read, chunk), reply.keep)
        del chunk
        await reply.deliver(send)


async def _send_events(feed: Feed, read: Read, subject: str, scope: AsgiScope, send: Send) -> None:
    """After the first chunk, a refusal only ends the reply. The client asks again, and is told why."""
    chunk = await feed.anext(0)
    events, checked_at = Events(chunk.content_type, read.cursor), time.monotonic()
    # No chunk stays in memory while a slow client reads it.
    outgoing = _Outgoing(subject, send, events.of(chunk), chunk.closed)
    del chunk
    await send(_start(200, events.headers()))
    with contextlib.suppress(VendostoreError, OSError):
        async with until_stopping():
            while await outgoing.send():
                outgoing.data, outgoing.is_last = await _next_events(feed, events)
                if time.monotonic() - checked_at > _RECHECK_SECONDS:
                    await authenticate(scope)
                    checked_at = time.monotonic()
    # A server hangs up on a reply that is not complete, so no client takes part of an event for all of it.
    if not outgoing.is_partly_sent:
        await send({"type": "http.response.body"})


async def _next_events(feed: Feed, events: Events) -> tuple[bytes, bool]:
    """And whether they are the last. A reader waits out a busy worker, or a short outage."""
    try:
        chunk = await feed.anext(_HEARTBEAT_SECONDS)
    except Unavailable as error:
        if error.is_lasting:
            raise
        await asyncio.sleep(random.uniform(0.1, 1))
        return HEARTBEAT, False
    return events.of(chunk) if chunk or chunk.closed else HEARTBEAT, chunk.closed


@dataclass(slots=True)
class _Outgoing:
    """A reader's next events. Large ones wait in a temporary file."""

    subject: str
    _send: Send
    data: bytes
    is_last: bool
    is_partly_sent: bool = False

    async def send(self) -> bool:
        """Whether more may follow."""
        if len(self.data) <= _UNSPOOLED_BYTES:
            await self._send({"type": "http.response.body", "body": self.data, "more_body": True})
            self.data = b""
            return not self.is_last
        with spooling.Spool(self.subject) as spool:
            lanes().spooled.require_room(self.subject)
            spool.write(self.data)
            self.data, self.is_partly_sent = b"", True
            await spool.send_body(self._send, is_last=False)
        self.is_partly_sent = False
        return not self.is_last


async def _send(reply: Reply, send: Send) -> None:
    if reply.status not in (204, 304):
        reply.headers["content-length"] = str(len(reply.body))
    await send(_start(reply.status, reply.headers))
    await send({"type": "http.response.body", "body": reply.body})


def _start(status: int, headers: dict[str, str]) -> Message:
    pairs = [(name.encode(), value.encode("latin-1")) for name, value in (SAFE_HEADERS | headers).items()]
    return {"type": "http.response.start", "status": status, "headers": pairs}
