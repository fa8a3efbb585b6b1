"""What a worker does as it starts and stops."""

import asyncio
import contextlib
import os
import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from vendostore.contract.asgi import AsgiScope, Receive, Send
from vendostore.contract.errors import Unavailable
from vendostore.contract.twins import in_thread
from vendostore.core.conf import conf
from vendostore.core.domains import domains
from vendostore.core.http.replies import error_reply, send_reply
from vendostore.core.purge import purge_if_due
from vendostore.core.signals import server_stopping

_EXIT_SECONDS = 1.5

_signalled = threading.Event()


async def run_lifespan(receive: Receive, send: Send) -> None:
    await receive()
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            _announce(number)
    purging = asyncio.create_task(_purge_on_a_timer())
    stop = threading.Event()
    for domain in domains():
        threading.Thread(target=domain.work_until, args=[stop], name=domain.label, daemon=True).start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    stop.set()
    purging.cancel()
    if _signalled.is_set():
        # Python waits for its threads at exit, and one may be embedding, or stuck on a frozen database.
        # No reply is owed any more, and PostgreSQL rolls back what has not committed.
        last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()
    await send({"type": "lifespan.shutdown.complete"})


async def turn_away(scope: AsgiScope, send: Send) -> None:
    """Answer a request that outlasted the server's grace. uvicorn would send a plain-text 500."""
    if scope["type"] == "http":
        with contextlib.suppress(RuntimeError):  # Its reply had begun.
            await send_reply(error_reply(Unavailable("The server is stopping. Try again.")), send)


def _announce(number: int) -> None:
    """The shutdown event comes only after open requests end, and long polls must be told to end."""
    loop = asyncio.get_running_loop()
    stop: Callable[[int, FrameType | None], Any] | int | None = signal.getsignal(number)
    if callable(stop):

        def handle(number: int, frame: FrameType | None) -> None:
            _signalled.set()
            stop(number, frame)
            loop.call_soon_threadsafe(server_stopping.send, None)

        signal.signal(number, handle)


async def _purge_on_a_timer() -> None:
    while conf().purge_interval_seconds > 0:
        await asyncio.sleep(conf().purge_interval_seconds)
        await in_thread(purge_if_due)
