"""Ending open waits: at the first of several events, or when the server is told to stop."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable
from typing import Any

from django.dispatch import receiver

from vendostore.core.signals import server_stopping

_stopping = False
_holds: set[asyncio.Timeout] = set()


@contextlib.asynccontextmanager
async def until_stopping() -> AsyncIterator[None]:
    """Once the server is stopping, the block is cancelled and the code after it runs."""
    hold = asyncio.timeout(0 if _stopping else None)
    try:
        async with hold:
            _holds.add(hold)
            try:
                yield
            finally:
                _holds.discard(hold)
    except TimeoutError:
        if not hold.expired():
            raise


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


@receiver(server_stopping)
def _end_holds(**_: Any) -> None:
    global _stopping
    _stopping = True
    for hold in _holds:
        if not hold.expired():
            hold.reschedule(0)
