"""One HTTP request's way through the lanes, for REST, MCP and the pages alike."""

import functools
from collections.abc import Awaitable, Callable, Hashable, Sequence

from vendostore.contract.asgi import AsgiScope, Receive, Send
from vendostore.contract.wire import SUBJECT_HEADER
from vendostore.core.auth import credentials
from vendostore.core.auth.principals import Principal
from vendostore.core.http.lanes import LARGE_BYTES, Visit, lanes, run
from vendostore.core.http.requests import header
from vendostore.core.http.spooling import Reply, Upload
from vendostore.core.http.turns import Turns


async def authenticate(scope: AsgiScope) -> Principal:
    given = credentials.read_headers(header(scope, "Authorization"), header(scope, SUBJECT_HEADER))
    return await authenticate_secret(*given)


async def authenticate_secret(secret: str, subject: str | None) -> Principal:
    """A key that was looked up lately needs no thread. All unknown ones share one queue."""
    if principal := credentials.authenticate_from_memory(secret, subject):
        return principal
    look_up = functools.partial(credentials.authenticate, secret, subject)
    return await run(lanes().keys, credentials.known_key_id(secret), look_up)


async def admit(
    subject: Hashable,
    through: Sequence[Turns],
    handle: Callable[[bytes, Send], Awaitable[None]],
    scope: AsgiScope,
    receive: Receive,
    send: Send,
    max_bytes: int | None = None,
) -> None:
    """Call `handle` with the whole body, in the subject's turn.

    Neither a slow upload nor a slow reader holds that turn. A refusal is raised before anything is sent.
    A call with no lanes to go `through` may be held for long, so its body counts as memory that waits.
    """
    with Reply(subject) as reply:
        with Upload(subject) as upload, Visit(subject) as visit:
            if not await upload.receive(scope, receive, max_bytes):
                return
            for lane in (lanes().large, *through) if upload.size > LARGE_BYTES else through:
                await visit.enter(lane)
            visit.body = upload.read()
            if not through:
                visit.prepare_to_wait()
            await handle(visit.body, reply.keep)
        await reply.deliver(send)


def with_length(scope: AsgiScope, body: bytes) -> AsgiScope:
    """The scope of a request whose body, chunked or not, has been read."""
    headers = [pair for pair in scope["headers"] if pair[0] not in (b"content-length", b"transfer-encoding")]
    return {**scope, "headers": [*headers, (b"content-length", b"%d" % len(body))]}
