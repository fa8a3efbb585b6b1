"""Async twins: each operation is written once, as blocking code, and awaited on a bounded pool."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

from vendostore.contract.forks import per_process

Owner = TypeVar("Owner")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Calls that may wait for the embedder have pools of their own, so that a crowd of them starves no others.
Pool = Literal["plain", "searches", "indexing"]

_THREADS = 32

# A server sets this while it acts for a caller, so that the call waits its turn and runs on its threads.
dispatcher: ContextVar[Callable[[Callable[[], Any]], Awaitable[Any]] | None] = ContextVar(
    "vendostore_dispatcher", default=None
)


@per_process
def executor(pool: Pool) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS, thread_name_prefix=f"vendostore-{pool}")


async def in_thread(
    function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Await a blocking call. It runs on a connection of its own, never in the caller's transaction."""
    return await _start(functools.partial(function, *args, **kwargs), "plain")


def twin(
    method: Callable[Concatenate[Owner, Arguments], Result], pool: Pool = "plain"
) -> Callable[Concatenate[Owner, Arguments], Coroutine[Any, Any, Result]]:
    """The async form of an interface's method, as in `aget = twin(get)`. It follows overrides."""
    name = method.__name__

    # `updated=()` leaves out the mark that would make the twin abstract too.
    @functools.wraps(method, updated=())
    async def call(self: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        blocking: Callable[Arguments, Result] = getattr(self, name)
        return await _start(functools.partial(blocking, *args, **kwargs), pool)

    call.__name__ = f"a{name}"
    return call


def _start(work: Callable[[], Result], pool: Pool) -> Awaitable[Result]:
    dispatch = dispatcher.get()
    return dispatch(work) if dispatch else asyncio.wrap_future(executor(pool).submit(work))
