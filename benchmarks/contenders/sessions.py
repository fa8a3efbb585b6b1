"""The calls that the OpenAI Agents SDK makes on a session, whoever's it is."""

import functools
from collections.abc import Callable
from typing import Any


class SessionCalls:
    def __init__(self, open_session: Callable[[str], Any]) -> None:
        self.session = functools.cache(open_session)

    async def append(self, thread: str, messages: list[Any]) -> None:
        await self.session(thread).add_items(messages)

    async def read(self, thread: str, last: int | None) -> Any:
        return await self.session(thread).get_items(last)

    async def turn(self, thread: str, messages: list[Any]) -> Any:
        history = await self.read(thread, 50)
        await self.append(thread, messages)
        return history

    async def pop(self, thread: str) -> Any:
        return await self.session(thread).pop_item()

    async def clear(self, thread: str) -> None:
        await self.session(thread).clear_session()
