"""Holding the claims on several approved calls, which the SDK then runs in one step."""

import asyncio
from typing import Any, Self

from agents import AgentsException

from vendostore.adapters.inbox import WITHDRAWN
from vendostore.contract.elicitation import CallFailed, Elicitation, Execution
from vendostore.contract.errors import NotFound


class Claims:
    """Each claim is an `aresume` that waits for `report`. That renews its lease and publishes its outcome."""

    def __init__(self, elicitation: Elicitation) -> None:
        self._elicitation = elicitation
        self._results: dict[str, asyncio.Future[Any]] = {}
        self._holders: dict[str, asyncio.Task[Execution]] = {}

    async def take(self, id: str) -> Execution | None:
        """Claim an answered call and give None, or else give its outcome, waiting for whoever runs it."""
        claimed = asyncio.get_running_loop().create_future()

        async def hold(tool_input: Any, content: Any) -> Any:
            result = self._results[id] = asyncio.get_running_loop().create_future()
            self._holders[id] = holder
            claimed.set_result(None)
            return await result

        holder = asyncio.create_task(self._elicitation.aresume(id, hold))
        try:
            await asyncio.wait([claimed, holder], return_when=asyncio.FIRST_COMPLETED)
            return None if claimed.done() else holder.result()
        except NotFound:
            return WITHDRAWN
        finally:
            if not claimed.done():
                holder.cancel()

    async def report(self, id: str, result: Any = None, error: str | None = None) -> None:
        """Publish a held call's outcome. For any other call this does nothing."""
        if held := self._results.pop(id, None):
            if error is None:
                held.set_result(result)
            else:
                held.set_exception(CallFailed(error))
            await asyncio.wait([self._holders[id]])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *details: object) -> None:
        cause = f"failed with {kind.__name__}" if kind else "gave it no result"
        for unreported in self._results.values():
            if kind is None or issubclass(kind, AgentsException):
                unreported.set_exception(CallFailed(f"The resumed run {cause}, and the call may have run."))
            else:
                unreported.cancel()  # It was cut off. Shown as failed, someone might do it again by hand.
        # An outcome that cannot be published lapses into `interrupted`; the run's result still counts.
        await asyncio.gather(*self._holders.values(), return_exceptions=True)
