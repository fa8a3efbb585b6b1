"""A connection that a thread borrows and then lends to the event loop.

Going to a thread and to the pool takes longer than a small statement does. So for a run of them the loop
talks to PostgreSQL itself, without blocking. The thread only sleeps, inside `borrowing`: its call holds a
place in the lane, is cut off if the server freezes, and raises the same errors as any other.
"""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer
from psycopg.errors import error_from_result

from vendostore.core import purge
from vendostore.core.db import borrowing, connection
from vendostore.core.db.sql_files import with_installed_names
from vendostore.core.http.lanes import lanes, run

_LOOK_SECONDS = 1.0


class LentConnection:
    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        self._raw, self._loader = raw, Transformer(raw)
        self._loop = asyncio.get_running_loop()

    async def rows(self, sql: str, values: Sequence[bytes]) -> list[tuple[Any, ...]]:
        """Run and commit one query. Its `$1` and so on are given in PostgreSQL's binary format."""
        line, binary = self._raw.pgconn, pq.Format.BINARY
        line.send_query_params(
            with_installed_names(sql).encode(), values, None, [binary] * len(values), binary
        )
        while line.flush():
            await self._ready(self._loop.add_writer, self._loop.remove_writer)
        results = []
        while True:
            while line.is_busy():
                await self._ready(self._loop.add_reader, self._loop.remove_reader)
                line.consume_input()
            if (result := line.get_result()) is None:
                break
            results.append(result)
        # The commit can fail after the rows have come.
        for result in results:
            if result.status != pq.ExecStatus.TUPLES_OK:
                raise _error(result)
        self._loader.set_pgresult(results[0])
        return self._loader.load_rows(0, results[0].ntuples, tuple)

    async def _ready(self, watch: Callable[..., object], forget: Callable[[int], object]) -> None:
        ready, socket = asyncio.Event(), self._raw.pgconn.socket
        watch(socket, ready.set)
        try:
            await ready.wait()
        finally:
            forget(socket)


def _error(result: pq.abc.PGresult) -> psycopg.Error:
    error = error_from_result(result)
    # With no code it is not the server's: the connection broke.
    return error if error.sqlstate else psycopg.OperationalError(str(error))


@contextlib.asynccontextmanager
async def lent_connection(holder: Hashable) -> AsyncIterator[LentConnection]:
    """Keep it for a second or so at most. It takes `holder`'s turn, as if that were a subject."""
    lent: Future[psycopg.Connection[Any]] = Future()
    returned: Future[BaseException | None] = Future()
    loan = asyncio.ensure_future(
        run(lanes().database, holder, functools.partial(_lend, asyncio.get_running_loop(), lent, returned))
    )
    try:
        arrival: asyncio.Future[Any] = asyncio.wrap_future(lent)
        await asyncio.wait([arrival, loan], return_when=asyncio.FIRST_COMPLETED)
        if not loan.done():
            yield LentConnection(arrival.result())
    except psycopg.Error as error:
        returned.set_result(error)
    finally:
        if not returned.done():
            returned.set_result(None)
    await loan


@borrowing
def _lend(
    loop: asyncio.AbstractEventLoop,
    lent: "Future[psycopg.Connection[Any]]",
    returned: "Future[BaseException | None]",
) -> None:
    wrapper = connection()
    wrapper.ensure_connection()
    lent.set_result(wrapper.connection)
    while not wait([returned], _LOOK_SECONDS).done:
        # A loop can stop without ending its tasks, and this thread would then keep the process alive.
        if not loop.is_running():
            return
    with wrapper.wrap_database_errors:
        if error := returned.result():
            raise error
    purge.background.after_write()
