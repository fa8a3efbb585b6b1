"""Async twins: each operation is written once, as blocking code, and awaited on a bounded pool."""

import asyncio
import functools
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, TypeVar

Owner = TypeVar("Owner")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_THREADS = 32


@functools.cache
def executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS, thread_name_prefix="vendostore")


@functools.cache
def slow_executor() -> ThreadPoolExecutor:
    """For calls that can take many seconds, so that a crowd of them cannot starve the rest."""
    return ThreadPoolExecutor(_THREADS, thread_name_prefix="vendostore-slow")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=executor.cache_clear)
    os.register_at_fork(after_in_child=slow_executor.cache_clear)


async def in_thread(
    function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Await a blocking call. It runs on a connection of its own, never in the caller's transaction."""
    call = functools.partial(function, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(executor(), call)


def twin(
    method: Callable[Concatenate[Owner, Arguments], Result],
    pool: Callable[[], ThreadPoolExecutor] = executor,
) -> Callable[Concatenate[Owner, Arguments], Coroutine[Any, Any, Result]]:
    """The async form of an interface's method, as in `aget = twin(get)`. It follows overrides."""
    name = method.__name__

    # `updated=()` leaves out the mark that would make the twin abstract too.
    @functools.wraps(method, updated=())
    async def call(self: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        blocking: Callable[Arguments, Result] = getattr(self, name)
        return await asyncio.wrap_future(pool().submit(blocking, *args, **kwargs))

    call.__name__ = f"a{name}"
    return call
