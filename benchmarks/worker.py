"""Runs one contender, and times its methods from inside its own process."""

import asyncio
import importlib
import inspect
import os
import pickle
import sys
import time
from typing import Any

# A method's name and arguments.
Call = tuple[Any, ...]
# Seconds, and the pickled result: live results would burden the collector during the later calls.
Timing = tuple[float, bytes]
# After an answer, so that the harness does not compete for the cores while it is on its way.
QUIET_SECONDS = 0.012


def _run(contender: object, calls: list[Call]) -> list[Timing]:
    timings = []
    for name, *arguments in calls:
        method = getattr(contender, name)
        start = time.perf_counter()
        result = method(*arguments)
        timings.append((time.perf_counter() - start, pickle.dumps(result)))
        del result
    return timings


async def _run_async(contender: object, calls: list[Call]) -> list[Timing]:
    timings = []
    for name, *arguments in calls:
        method = getattr(contender, name)
        start = time.perf_counter()
        result = await method(*arguments)
        timings.append((time.perf_counter() - start, pickle.dumps(result)))
        del result
    return timings


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get into the replies.
    module, name, arguments = pickle.load(sys.stdin.buffer)
    contender = getattr(importlib.import_module(f"benchmarks.contenders.{module}"), name)(*arguments)
    with asyncio.Runner() as runner:
        while calls := pickle.load(sys.stdin.buffer):
            is_async = inspect.iscoroutinefunction(getattr(contender, calls[0][0]))
            pickle.dump(
                runner.run(_run_async(contender, calls)) if is_async else _run(contender, calls), replies
            )
            replies.flush()
    os._exit(0)  # Some peers leave threads behind.


if __name__ == "__main__":
    main()
