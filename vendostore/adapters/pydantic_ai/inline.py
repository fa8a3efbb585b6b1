"""A capability that holds a run in memory until its approvals are answered."""

import asyncio
import contextlib
import uuid
from collections.abc import Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError
from pydantic_ai import DeferredToolRequests, DeferredToolResults, ModelRetry, RunContext
from pydantic_ai.messages import ToolCallPart
from pydantic_core import to_jsonable_python

from vendostore.adapters.inbox import Inbox, PerCall, ToolCall, Wording, ask_to_allow, is_unused
from vendostore.adapters.pydantic_ai.gate import Gate, parked_id_of, results_for
from vendostore.contract.elicitation import ParkedCall
from vendostore.contract.errors import VendostoreError
from vendostore.contract.fields import check_id
from vendostore.contract.twins import in_thread

# The calls that runs in this process are waiting for.
_awaited: set[str] = set()


@dataclass
class InboxApprovals(Gate):
    """Parks each call that needs approval in `session_id`, and holds the run until all are answered.

    Add it to an agent's or a run's `capabilities`. Its options are those of `Approvals`, whose runs also
    outlive their process.
    """

    session_id: str
    _: KW_ONLY
    approver: PerCall = None
    context: PerCall = None
    message: Wording = ask_to_allow
    ttl_seconds: float | None = None
    editable: bool | Collection[str] = True

    def __post_init__(self) -> None:
        self._inbox = Inbox(
            store=self.store,
            session_id=check_id(self.session_id, "session_id"),
            thread_id=None,
            approver=self.approver,
            context=self.context,
            message=self.message,
            ttl_seconds=self.ttl_seconds,
            editable=self.editable,
        )

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        if not requests.approvals:
            return None
        calls = [_tool_call(ctx, requests, part) for part in requests.approvals]
        ids: list[str] = []
        parking = asyncio.ensure_future(in_thread(self._park, calls, ids))
        try:
            # Shielded: a call that is parked after the withdrawal would stay.
            await asyncio.shield(parking)
            await self._inbox.wait(ids)
            decisions = [await in_thread(self._inbox.decide, *each) for each in zip(ids, calls, strict=True)]
        except BaseException:
            # Nobody is left with a question that leads nowhere.
            await asyncio.gather(parking, return_exceptions=True)
            with contextlib.suppress(VendostoreError):
                await in_thread(self._inbox.withdraw, ids)
            raise
        finally:
            _awaited.difference_update(ids)
        return results_for(requests, decisions)

    async def wrap_tool_validate(self, ctx: RunContext[Any], *, args: Any, handler: Any, **call: Any) -> Any:
        """An approval whose edit the tool refuses is used up, or the model's next try would take it over."""
        try:
            return await handler(args)
        except (ValidationError, ModelRetry):
            if id := parked_id_of(ctx):
                await in_thread(self._inbox.close_unrun, id)
            raise

    def _park(self, calls: Sequence[ToolCall], ids: list[str]) -> None:
        """A run that is retried after its process died takes over the questions that it had asked."""
        left = list(self._left_behind())
        for call in calls:
            same = (each.id for each in left if each.id not in _awaited and self._inbox.covers(each, call))
            taken_over = next(same, None)
            ids.append(taken_over or str(uuid.uuid4()))
            _awaited.add(ids[-1])
            if not taken_over:
                self._inbox.park(ids[-1], call)

    def _left_behind(self) -> Iterator[ParkedCall]:
        elicitation, now = self.store.elicitation, datetime.now(UTC)
        pending = elicitation.list(session_id=self.session_id, status="pending", newest_first=True)
        accepted = elicitation.list(session_id=self.session_id, resumable=True, newest_first=True)
        for question in (*pending.items, *accepted.items):
            may_be_ours = question.tool_name and not question.thread_id and question.expires_at > now
            if may_be_ours and (call := elicitation.get_pending_fallback(question.id)) and is_unused(call):
                yield call


def _tool_call(ctx: RunContext[Any], requests: DeferredToolRequests, part: ToolCallPart) -> ToolCall:
    # A person approves what the tool will receive, which validation may have changed.
    tool_input = requests.validated_args.get(part.tool_call_id, part.args_as_dict())
    tool = ctx.tools.get(part.tool_name)
    schema = to_jsonable_python(tool.parameters_json_schema) if tool else {}
    # Validation may also have renamed the arguments, and then an edit of them would not fit.
    fits = tool_input.keys() <= schema.get("properties", {}).keys()
    return ToolCall(part.tool_call_id, part.tool_name, tool_input, schema if fits else None)
