"""LangGraph's own checkpointer for PostgreSQL, connected as its manual shows."""

import contextlib
from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

from benchmarks.contenders.graphs import Chat


class Blocking(Chat):
    def __init__(self, channel: str, url: str) -> None:
        self._open = contextlib.ExitStack()
        saver = self._open.enter_context(PostgresSaver.from_conn_string(url))
        saver.setup()
        super().__init__(channel, lambda: saver)


class Async:
    def __init__(self, channel: str, url: str) -> None:
        self._channel, self._url, self._open = channel, url, contextlib.AsyncExitStack()

    async def connect(self) -> None:
        saver: Any = await self._open.enter_async_context(AsyncPostgresSaver.from_conn_string(self._url))
        await saver.setup()
        self.aturn = Chat(self._channel, lambda: saver).aturn
