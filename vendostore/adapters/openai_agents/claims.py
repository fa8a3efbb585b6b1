"""Holding the claims on several approved calls, which the SDK then runs in one step."""

import asyncio
from typing import Any, Self

from vendostore.adapters.inbox import WITHDRAWN
from vendostore.contract.elicitation import Elicitation, Execution
from vendostore.contract.errors import NotFound


class Claims:
    """Each claim is an `aresume` that waits for `report`. That renews its lease and publishes its outcome."""

    def __init__(self, elicitation: Elicitation) -> None:
        self._elicitation = elicitation
        self._results: dict[str, asyncio.Future[Any]] = {}
        self._holders: list[asyncio.Task[Execution]] = []

    async def take(self, id: str, timeout: float | None) -> Execution | None:
        """Claim an answered call and give None, or else give its outcome, waiting for whoever runs it."""
        claimed = asyncio.get_running_loop().create_future()

        async def hold(tool_input: Any, content: Any) -> Any:
            result = self._results[id] = asyncio.get_running_loop().create_future()
            self._holders.append(holder)
            claimed.set_result(None)
            return await result

        holder = asyncio.create_task(self._elicitation.aresume(id, hold, timeout))
        try:
            await asyncio.wait([claimed, holder], return_when=asyncio.FIRST_COMPLETED)
            return None if claimed.done() else holder.result()
        except NotFound:
            return WITHDRAWN
        finally:
            if not claimed.done():
                holder.cancel()

    def report(self, id: str, result: Any) -> None:
        """Give a held call its result. For any other call this does nothing."""
        if held := self._results.pop(id, None):
            held.set_result(result)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *details: object) -> None:
        cause = f"failed with {kind.__name__}, and the call may have run" if kind else "gave it no result"
        for unreported in self._results.values():
            unreported.set_exception(RuntimeError(f"The resumed run {cause}."))
        # An outcome that cannot be published lapses into `interrupted`; the run's result still counts.
        await asyncio.gather(*self._holders, return_exceptions=True)
