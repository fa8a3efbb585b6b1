"""A worker's small appends share commits: those that arrive during one commit all go into the next."""

import asyncio

from threads.streams import appends
from threads.streams.appends import Checked, Outcome
from vendostore.contract.forks import per_process
from vendostore.contract.limits import KIB
from vendostore.core.http.lanes import lanes
from vendostore.core.http.lending import LentConnection, lent_connection
from vendostore.core.http.turns import Turns

# With `_PLACES`, this bounds what one commit holds, and so how long another subject's append waits for it.
MAX_SHARED_BYTES = 16 * KIB
_PLACES = 256
# The connection is kept this long, for the next tokens, unless the pool has none to spare.
_LOAN_SECONDS = 0.5

Waiting = list[tuple[Checked, asyncio.Future[Outcome]]]


class SharedCommits:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._turns = Turns(_PLACES, "appends under way")
        self._waiting: Waiting = []
        self._under_way: Waiting = []
        self._woken = asyncio.Event()
        self._committer: asyncio.Task[None] | None = None

    async def commit(self, checked: Checked) -> Outcome:
        await self._turns.take(checked.subject)
        try:
            outcome: asyncio.Future[Outcome] = self._loop.create_future()
            self._waiting.append((checked, outcome))
            self._woken.set()
            if self._committer is None or self._committer.done():
                self._committer = self._loop.create_task(self._commit_all())
            return await outcome
        finally:
            self._turns.give_back(checked.subject)

    async def _commit_all(self) -> None:
        while self._waiting:
            try:
                async with lent_connection(self) as connection:
                    await self._commit_for_a_while(connection)
            except Exception as error:
                # If no commit was under way, then there was no connection to be had for those that wait.
                if not self._under_way:
                    self._under_way, self._waiting = self._waiting, []
                for _, waiter in self._under_way:
                    if not waiter.done():
                        waiter.set_exception(error)
                self._under_way = []

    async def _commit_for_a_while(self, connection: LentConnection) -> None:
        is_over = False

        def end() -> None:
            nonlocal is_over
            is_over = True
            self._woken.set()

        timer = self._loop.call_later(_LOAN_SECONDS if lanes().has_spare_connections else 0, end)
        try:
            while self._waiting:
                self._woken.clear()
                self._under_way, self._waiting = self._waiting, []
                outcomes = await appends.commit_shared(
                    connection, [checked for checked, _ in self._under_way]
                )
                for (_, waiter), outcome in zip(self._under_way, outcomes, strict=True):
                    if not waiter.done():
                        waiter.set_result(outcome)
                self._under_way = []
                if is_over:
                    break
                # Another append, or the timer.
                await self._woken.wait()
        finally:
            timer.cancel()


shared_commits = per_process(SharedCommits)
