"""Pausing a run on its tool approvals, and resuming it in any process."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from agents import Agent, Runner, RunResult, RunState, Session, ToolApprovalItem, ToolCallOutputItem
from agents.result import RunResultStreaming
from pydantic_core import to_jsonable_python

from vendostore.adapters.inbox import Inbox, ToolCall, Wording, ask_to_allow, explain
from vendostore.adapters.openai_agents.claims import Claims
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import ParkedCall, countdown
from vendostore.contract.errors import AlreadyExists, AlreadyPending, Invalid, NotFound, RevisionConflict
from vendostore.contract.fields import check_id
from vendostore.contract.limits import Limits
from vendostore.contract.store import Vendostore
from vendostore.contract.threads import Thread
from vendostore.contract.watches import check_timeout

_STATE_KEY = "openai_agents"


class Approvals:
    """The paused run of one thread. Its calls are parked in the session of the same id.

    `message(tool_name, tool_input)` words each question, and `ttl_seconds` is how long it stays open (300
    unless given). The run's context is saved with it, through `context_serializer` if there is one.
    """

    def __init__(
        self,
        store: Vendostore,
        thread_id: str,
        *,
        ttl_seconds: float | None = None,
        message: Wording = ask_to_allow,
        context_serializer: Callable[[Any], Mapping[str, Any]] | None = None,
        context_deserializer: Callable[[Mapping[str, Any]], Any] | None = None,
    ) -> None:
        self._threads = store.threads
        self._thread_id = check_id(thread_id, "thread_id")
        self._inbox = Inbox(store.elicitation, thread_id, message, ttl_seconds)
        self._context_serializer = context_serializer
        self._context_deserializer = context_deserializer

    async def pause(self, result: RunResult | RunResultStreaming) -> list[ParkedCall]:
        """Put the run's approvals in the inbox and save the run as the thread's `state`.

        Does nothing for a run that has none. Raises `AlreadyPending` if the thread already holds a state.
        """
        if not result.interruptions:
            return []
        state = result.to_state()
        run = codec.decode(state.to_string(context_serializer=self._context_serializer))
        thread = await self._thread()
        if thread.state is not None:
            raise self._occupied()
        async with self._inbox.parking(map(_tool_call, state.get_interruptions())) as calls:
            if not await self._swap(thread, {_STATE_KEY: {"calls": [call.id for call in calls], "run": run}}):
                raise self._occupied()
        return calls

    async def resume(
        self, agent: Agent[Any], session: Session | None, *, timeout: float | None = None, **options: Any
    ) -> RunResult | None:
        """Wait for every answer, then go on with the run, pausing it again if it needs more approvals.

        `agent` and `session` are those that the run began with, and `options` go to `Runner.run`. Of several
        callers one gets the result. The others get None, as does a caller when nothing is paused. After
        `timeout` seconds of waiting it raises `TimeoutError`, and the run stays paused.
        """
        check_timeout(timeout)
        remaining = countdown(timeout)
        thread = await self._threads.aget(self._thread_id)
        if thread is None or not (paused := _paused(thread)):
            return None
        # Whatever can fail without having run anything comes before the claims, which are never given back.
        inspect.signature(Runner.run).bind(agent, "", session=session, **options)
        state = await RunState.from_json(
            agent, paused["run"], context_deserializer=self._context_deserializer
        )
        calls = dict(zip(paused["calls"], state.get_interruptions(), strict=True))
        await self._inbox.answers(paused["calls"], remaining())
        for id, item in calls.items():
            await self._inbox.require_same(id, _tool_call(item))

        async with Claims(self._inbox.elicitation) as claims:
            # Every caller claims in this order, so a loser waits at the first call and holds none.
            for id, item in calls.items():
                if outcome := await claims.take(id, remaining()):
                    state.reject(item, rejection_message=explain(outcome))
                else:
                    state.approve(item)
            # This decides when there was no claim to take, or when the last taker died just after its own.
            if not await self._swap(thread, None):
                return None
            result = await Runner.run(agent, state, session=session, **options)
            outputs = _outputs(result)
            for id, item in calls.items():
                claims.report(id, outputs.get(item.call_id))
            await self.pause(result)
        return result

    async def discard(self) -> None:
        """Drop the paused run, if there is one, and withdraw its questions."""
        thread = await self._threads.aget(self._thread_id)
        if thread and (paused := _paused(thread)) and await self._swap(thread, None):
            await self._inbox.withdraw(paused["calls"])

    async def _thread(self) -> Thread:
        while not (thread := await self._threads.aget(self._thread_id)):
            with contextlib.suppress(AlreadyExists):
                return await self._threads.acreate(self._thread_id)
        return thread

    async def _swap(self, seen: Thread, state: JsonObject | None) -> bool:
        """Replace the state if it is still as seen. A new title or metadata is no reason to give up."""
        thread: Thread | None = seen
        while thread and thread.state == seen.state:
            try:
                await self._threads.aupdate(thread.id, state=state, expected_revision=thread.revision)
            except (RevisionConflict, NotFound):
                thread = await self._threads.aget(thread.id)
            else:
                return True
        return False

    def _occupied(self) -> AlreadyPending:
        return AlreadyPending(
            f"The thread {self._thread_id!r} already holds a state. If it is a paused run, resume() or "
            "discard() that first."
        )


def _paused(thread: Thread) -> JsonObject | None:
    return thread.state.get(_STATE_KEY) if isinstance(thread.state, dict) else None


def _tool_call(item: ToolApprovalItem) -> ToolCall:
    """The call as a person should see it."""
    tool_input: Any = item.arguments
    if tool_input is None:
        # Shell and patch calls have no `arguments`: what they would do is in fields of their own.
        tool_input = to_jsonable_python(item.raw_item, exclude_none=True)
    else:
        with contextlib.suppress(Invalid):  # Text that is not JSON is shown as it is.
            parsed = codec.parse(tool_input, "arguments", Limits())
            codec.encode(parsed, "arguments", Limits())
            tool_input = parsed
    return ToolCall(item.qualified_name or item.name or "tool", tool_input)


def _outputs(result: RunResult) -> dict[str | None, Any]:
    """What the model was given for each call."""
    outputs: dict[str | None, Any] = {}
    for item in result.new_items:
        if isinstance(item, ToolCallOutputItem):
            raw = to_jsonable_python(item.raw_item)
            outputs.setdefault(raw.get("call_id"), raw.get("output"))
    return outputs
