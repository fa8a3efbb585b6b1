"""Turning decisions into Pydantic AI's results, and running each approved call at most once."""

import asyncio
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_ai import (
    DeferredToolRequests,
    DeferredToolResults,
    RunContext,
    ToolApproved,
    ToolDenied,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, ValidatedToolArgs, WrapToolExecuteHandler
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_jsonable_python

from vendostore.adapters.inbox import WITHDRAWN, Decision
from vendostore.contract.errors import NotFound, Unavailable
from vendostore.contract.store import Vendostore

# In a call's metadata: the parked call that approved it, and what the model is told beside its result.
_PARKED_ID = "vendostore.parked_call"
_NOTE = "vendostore.note"


def results_for(requests: DeferredToolRequests, decisions: Sequence[Decision]) -> DeferredToolResults:
    approvals: dict[str, ToolApproved | ToolDenied] = {}
    metadata, answered_by = {}, {}
    for call, decision in zip(requests.approvals, decisions, strict=True):
        id, parked = call.tool_call_id, decision.parked
        if parked and parked.status == "accept":
            approvals[id] = ToolApproved(override_args=decision.edit)
            metadata[id] = {_PARKED_ID: decision.id, _NOTE: decision.note}
        else:
            approvals[id] = ToolDenied(decision.explain())
        if parked and (who := parked.person or parked.answered_by):
            answered_by[id] = who
    return requests.build_results(approvals=approvals, metadata=metadata, answered_by=answered_by)


def parked_id_of(ctx: RunContext[Any]) -> str | None:
    return ctx.tool_call_metadata.get(_PARKED_ID) if isinstance(ctx.tool_call_metadata, dict) else None


@dataclass
class Gate(AbstractCapability[Any]):
    """Runs a call that `results_for` approved under its claim or, if it has run, gives its outcome."""

    store: Vendostore

    @classmethod
    def get_serialization_name(cls) -> None:
        """A store cannot be written in an agent spec."""

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: ValidatedToolArgs,
        handler: WrapToolExecuteHandler,
    ) -> Any:
        metadata = ctx.tool_call_metadata if isinstance(ctx.tool_call_metadata, dict) else {}
        # Taken out, so that a second gate in the same run does not wait for this one's claim.
        if (parked_id := metadata.pop(_PARKED_ID, None)) is None:
            return await handler(args)
        note = metadata.pop(_NOTE)
        # The agent gets the tool's own value or exception; the store gets their JSON form.
        own: asyncio.Future[Any] | None = None

        async def run(tool_input: Any, content: Any) -> Any:
            nonlocal own
            own = asyncio.ensure_future(handler(args))
            result = await own
            value = result.return_value if isinstance(result, ToolReturn) else result
            return to_jsonable_python(value, serialize_unknown=True, bytes_mode="base64")

        try:
            outcome = await self.store.elicitation.aresume(parked_id, run)
        except NotFound:
            outcome = WITHDRAWN
        except Unavailable:
            # Failing the run over an unpublished outcome would lose the result of a call that did run.
            if own is None:
                raise
        finally:
            metadata.update({_PARKED_ID: parked_id, _NOTE: note})
        if own is not None:
            return _noted(own.result(), note)
        told = Decision(parked_id, None, outcome).explain()
        if outcome.success:
            return _noted(told if outcome.error else outcome.result, note)
        raise ToolFailed(_noted(told, note))


def _noted(result: Any, note: str) -> Any:
    if not note:
        return result
    if isinstance(result, ToolReturn):
        return dataclasses.replace(result, return_value=_noted(result.return_value, note))
    return f"{result}\n\n{note}" if isinstance(result, str) else [result, note]
