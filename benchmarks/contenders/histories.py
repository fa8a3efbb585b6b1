"""Peers that keep transcripts."""

import functools
import uuid
from typing import Any

import psycopg
from agents.extensions.memory import SQLAlchemySession
from langchain_core.messages import ChatMessage
from langchain_postgres import PostgresChatMessageHistory
from sqlalchemy.ext.asyncio import create_async_engine

from benchmarks.contenders.sessions import SessionCalls


class SqlAlchemy(SessionCalls):
    def __init__(self, url: str) -> None:
        engine = create_async_engine(url.replace("postgresql:", "postgresql+asyncpg:"))
        super().__init__(lambda thread: SQLAlchemySession(thread, engine=engine, create_tables=True))


class LangChainHistory:
    """It has no owner, no edits and no way to read only the last few."""

    def __init__(self, url: str) -> None:
        connection = psycopg.connect(url, autocommit=True)
        PostgresChatMessageHistory.create_tables(connection, "history")
        self.history = functools.cache(
            lambda thread: PostgresChatMessageHistory(
                "history", str(uuid.uuid5(uuid.NAMESPACE_OID, thread)), sync_connection=connection
            )
        )

    def append(self, thread: str, messages: list[dict[str, Any]]) -> None:
        self.history(thread).add_messages([ChatMessage(**message) for message in messages])

    def read(self, thread: str, last: None) -> list[dict[str, Any]]:
        return [{"role": each.role, "content": each.content} for each in self.history(thread).get_messages()]
