"""Ends open waits when the server is told to stop, since it would otherwise sit them out."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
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


@receiver(server_stopping)
def _end_holds(**_: Any) -> None:
    global _stopping
    _stopping = True
    for hold in _holds:
        if not hold.expired():
            hold.reschedule(0)
