"""A capability that handles deferred tool approvals through the inbox."""

import asyncio
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pydantic_ai import DeferredToolRequests, DeferredToolResults, RunContext, ToolApproved, ToolDenied
from pydantic_ai.capabilities import AbstractCapability, ValidatedToolArgs, WrapToolExecuteHandler
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_jsonable_python

from vendostore.adapters.inbox import WITHDRAWN, Inbox, ToolCall, Wording, ask_to_allow, explain
from vendostore.contract.elicitation import Execution
from vendostore.contract.errors import NotFound, Unavailable
from vendostore.contract.fields import check_id
from vendostore.contract.store import Vendostore

# In a call's metadata: the parked call that approved it.
_PARKED_ID = "vendostore.parked_call"


@dataclass
class InboxApprovals(AbstractCapability[Any]):
    """Parks each call that needs approval in `session_id`, and holds the run until all are answered.

    Add it to an agent's or a run's `capabilities`. An accepted call runs at most once, and its outcome is
    published; any other is denied, and the model is told why. `message(tool_name, tool_input)` words each
    question, and `ttl_seconds` is how long it stays open (300 unless given).
    """

    store: Vendostore
    session_id: str
    _: KW_ONLY
    ttl_seconds: float | None = None
    message: Wording = ask_to_allow

    def __post_init__(self) -> None:
        check_id(self.session_id, "session_id")

    @classmethod
    def get_serialization_name(cls) -> None:
        """A store cannot be written in an agent spec."""

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        if not requests.approvals:
            return None
        inbox = Inbox(self.store.elicitation, self.session_id, self.message, self.ttl_seconds)
        # A person approves what the tool will receive, which validation may have changed.
        calls = [
            ToolCall(call.tool_name, requests.validated_args.get(call.tool_call_id, call.args_as_dict()))
            for call in requests.approvals
        ]
        async with inbox.parking(calls) as parked:
            answers = await inbox.answers([call.id for call in parked])

        approvals: dict[str, ToolApproved | ToolDenied] = {}
        metadata, answered_by = {}, {}
        for call, answer in zip(requests.approvals, answers, strict=True):
            id = call.tool_call_id
            if answer and answer.status == "accept":
                approvals[id], metadata[id] = ToolApproved(), {_PARKED_ID: answer.id}
            else:
                refusal = Execution(success=False, error=answer.status) if answer else WITHDRAWN
                approvals[id] = ToolDenied(explain(refusal))
            if answer and answer.answered_by:
                answered_by[id] = answer.answered_by
        return requests.build_results(approvals=approvals, metadata=metadata, answered_by=answered_by)

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: ValidatedToolArgs,
        handler: WrapToolExecuteHandler,
    ) -> Any:
        parked_id = (
            ctx.tool_call_metadata.get(_PARKED_ID) if isinstance(ctx.tool_call_metadata, dict) else None
        )
        if parked_id is None:
            return await handler(args)
        # The agent gets the tool's own value or exception; the store gets their JSON form.
        own: asyncio.Future[Any] | None = None

        async def run(tool_input: Any, content: Any) -> Any:
            nonlocal own
            own = asyncio.ensure_future(handler(args))
            return to_jsonable_python(await own, serialize_unknown=True, bytes_mode="base64")

        try:
            outcome = await self.store.elicitation.aresume(parked_id, run)
        except NotFound:
            outcome = WITHDRAWN
        except Unavailable:
            # Failing the run over an unpublished outcome would lose the result of a call that did run.
            if own is None:
                raise
        if own is not None:
            return own.result()
        if outcome.success:
            return outcome.result
        raise ToolFailed(explain(outcome))
