"""What the frameworks' approvals share: parking tool calls, and telling a model why one did not run."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vendostore.contract.elicitation import Elicitation, Execution, ParkedCall, countdown
from vendostore.contract.errors import NotFound, VendostoreError, invalid
from vendostore.contract.questions import Question
from vendostore.contract.twins import in_thread

Wording = Callable[[str, Any], str]

_REFUSALS = {
    "decline": "The user declined this call, so it did not run.",
    "cancel": "The request to approve this call was withdrawn, so it did not run.",
    "expired": "Nobody approved this call in time, so it did not run.",
    "interrupted": "This call was approved, but its runner was lost. It may have run; it was not run again.",
}

# The call runs as it was shown. Content such as a smaller amount would be stored, and then ignored.
_YES_OR_NO = {"type": "object", "properties": {}, "additionalProperties": False}

WITHDRAWN = Execution(success=False, error="cancel")


class ToolCall(NamedTuple):
    tool_name: str
    tool_input: Any


def ask_to_allow(tool_name: str, tool_input: Any) -> str:
    """The default question. The inbox shows the input beside it."""
    return f"Allow the agent to call {tool_name}?"


def explain(outcome: Execution) -> str:
    """What a model is told about a call that this runner did not run."""
    if outcome.success:
        return f"Another runner has already run this call. Its result: {outcome.result}"
    return (
        _REFUSALS.get(outcome.error or "") or f"This call was not run again. It ended with: {outcome.error}"
    )


@dataclass(frozen=True, slots=True)
class Inbox:
    """Where one conversation's approvals go."""

    elicitation: Elicitation
    session_id: str
    message: Wording
    ttl_seconds: float | None

    @contextlib.asynccontextmanager
    async def parking(self, calls: Iterable[ToolCall]) -> AsyncIterator[list[ParkedCall]]:
        """Park the calls. If that or the block fails, nobody is left with a question that leads nowhere."""
        # Minted, since models reuse call ids, and an old approval must never cover a new call.
        wanted = {str(uuid.uuid4()): call for call in calls}
        parking = asyncio.ensure_future(in_thread(self._park, wanted))
        try:
            # Shielded: a call that is parked after the withdrawal would stay.
            yield await asyncio.shield(parking)
        except BaseException:
            await asyncio.gather(parking, return_exceptions=True)
            with contextlib.suppress(VendostoreError):
                await self.withdraw(wanted)
            raise

    async def withdraw(self, ids: Iterable[str]) -> None:
        for id in ids:
            await self.elicitation.adelete_pending_fallback(id)

    async def answers(self, ids: Sequence[str], timeout: float | None = None) -> list[Question | None]:
        """Wait until every call is closed. None stands for one that was deleted."""
        remaining = countdown(timeout)
        return [await self._answer(id, remaining()) for id in ids]

    async def require_same(self, id: str, call: ToolCall) -> None:
        """An approval covers only the call that its approver saw, whatever saved state points to it."""
        parked = await self.elicitation.aget_pending_fallback(id)
        if parked and (parked.session_id, parked.tool_name, parked.tool_input) != (self.session_id, *call):
            raise invalid("state", f"holds another call than the one parked as {id!r}; discard this run")

    async def _answer(self, id: str, timeout: float | None) -> Question | None:
        # A wait would take a call that was purged for one that is yet to be parked.
        question = await self.elicitation.aget(id)
        if question is None or question.status != "pending":
            return question
        try:
            question = await self.elicitation.await_result(id, timeout)
        except NotFound:
            return None
        if question.status == "pending":
            raise TimeoutError(f"The call to {question.tool_name} has no answer yet. Resume again later.")
        return question

    def _park(self, calls: dict[str, ToolCall]) -> list[ParkedCall]:
        return [
            self.elicitation.set_pending_fallback(
                id, self.session_id, *call, self.message(*call), _YES_OR_NO, ttl_seconds=self.ttl_seconds
            )
            for id, call in calls.items()
        ]
