"""What a worker does as it starts and stops."""

import asyncio
import logging
import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from vendostore.contract.twins import in_thread
from vendostore.core.conf import conf
from vendostore.core.domains import Receive, Send
from vendostore.core.purge import purge_expired
from vendostore.core.signals import server_stopping

logger = logging.getLogger("vendostore")


async def run_lifespan(receive: Receive, send: Send) -> None:
    await receive()
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            _announce(number)
    purging = asyncio.create_task(_purge_on_a_timer())
    await send({"type": "lifespan.startup.complete"})
    await receive()
    purging.cancel()
    await send({"type": "lifespan.shutdown.complete"})


def _announce(number: int) -> None:
    """The shutdown event comes only after open requests end, and long polls must be told to end."""
    loop = asyncio.get_running_loop()
    stop: Callable[[int, FrameType | None], Any] | int | None = signal.getsignal(number)
    if callable(stop):

        def handle(number: int, frame: FrameType | None) -> None:
            stop(number, frame)
            loop.call_soon_threadsafe(server_stopping.send, None)

        signal.signal(number, handle)


async def _purge_on_a_timer() -> None:
    while conf().purge_interval_seconds > 0:
        await asyncio.sleep(conf().purge_interval_seconds)
        try:
            await in_thread(purge_expired)
        except Exception:
            logger.exception("The purge failed, and will run again")
