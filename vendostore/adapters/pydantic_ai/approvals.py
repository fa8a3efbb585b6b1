"""Pausing a run on its tool approvals, and resuming it in any process."""

import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any

from pydantic_ai import AgentRunEvents, AgentRunResult, DeferredToolRequests, FunctionToolset
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.conversation import Conversation
from pydantic_ai.conversation_store import ConversationConflict
from pydantic_ai.messages import ModelMessage, ModelRequest, ToolCallPart, ToolReturnPart, UserContent
from pydantic_core import to_jsonable_python

from vendostore.adapters.inbox import DROPPED, Decision, ToolCall
from vendostore.adapters.pydantic_ai.conversations import ThreadConversations
from vendostore.adapters.pydantic_ai.gate import Gate, results_for
from vendostore.adapters.pydantic_ai.history import added_by
from vendostore.adapters.pydantic_ai.log import dump_messages
from vendostore.adapters.runs import LOST, Held, RunApprovals
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import ParkedCall
from vendostore.contract.errors import invalid
from vendostore.contract.store import Vendostore

AnyAgent = AbstractAgent[Any, Any]


class Approvals(RunApprovals):
    """One thread's runs, paused on their approvals. It takes the options of `RunApprovals`.

    The agent's `output_type` must include `DeferredToolRequests`.
    """

    kind = "pydantic-ai"

    async def run(
        self, agent: AnyAgent, prompt: str | Sequence[UserContent], **options: Any
    ) -> AgentRunResult[Any]:
        """Take a turn in the thread, and `pause` it if it needs approval. `options` go to `agent.run`."""
        await self._refuse_if_paused()
        result: AgentRunResult[Any] = await agent.run(prompt, conversation=await self._load(), **options)
        await self.pause(result, agent)
        return result

    async def pause(self, result: AgentRunResult[Any], agent: AnyAgent | None = None) -> list[ParkedCall]:
        """Save the run's messages and put its approvals, if it has any, in the inbox.

        Inputs can be edited only if `agent` is given, for its tools' schemas. Raises `RunPaused` if the
        thread has another run, and `ConversationConflict` if it has changed since the run loaded it.
        """
        await self._refuse_if_paused()
        return await self._save_result(None, result, agent)

    async def resume(
        self, agent: AnyAgent, *, timeout: float | None = None, **options: Any
    ) -> AgentRunResult[Any] | None:
        """Wait for every answer, then go on with the run, pausing it again if it needs more approvals.

        `options`, such as `deps`, go to `agent.run`. Of several callers one gets the result. The others get
        None, as does a caller when nothing is paused. After an exception, such as `TimeoutError`, the run
        stays paused.
        """
        inspect.signature(agent.run).bind(**options)
        async with self._resuming(timeout) as held:
            if held:
                result: AgentRunResult[Any] = await agent.run(**await self._arguments(held, options))
                with contextlib.suppress(*LOST):
                    await self._save_result(held, result, agent)
                    return result
        return None

    @contextlib.asynccontextmanager
    async def resume_streamed(
        self, agent: AnyAgent, *, timeout: float | None = None, **options: Any
    ) -> AsyncIterator[AgentRunEvents[Any] | None]:
        """As `resume`, giving what `agent.run_stream_events` does. The run is saved as the block ends."""
        inspect.signature(agent.run_stream_events).bind(**options)
        async with self._resuming(timeout) as held:
            if held is None:
                yield None
                return
            async with agent.run_stream_events(**await self._arguments(held, options)) as events:
                yield events
                async for _ in events:
                    pass
                if events.result:
                    await self._save_result(held, events.result, agent)

    async def _load(self) -> Conversation:
        stored = await ThreadConversations(self._store).load(self._thread_id)
        return stored or Conversation(conversation_id=self._thread_id)

    async def _arguments(self, held: Held, options: dict[str, Any]) -> dict[str, Any]:
        conversation = await self._load()
        requests = conversation.deferred_tool_requests or DeferredToolRequests()
        # What runs is the call in the transcript, so that is what the approval must cover.
        unanswered = _unanswered(conversation.messages)
        parts = [
            [each for each in unanswered if each.tool_call_id == asked.tool_call_id]
            for asked in requests.approvals
        ]
        if any(len(found) != 1 for found in parts):
            raise invalid("thread_id", "no longer ends with the calls that were parked; discard its run")
        results = results_for(requests, await self._decide(held, [_tool_call(part, {}) for (part,) in parts]))
        if external := options.get("deferred_tool_results"):
            results.calls.update(external.calls)
        return options | {
            "conversation": conversation,
            "deferred_tool_results": results,
            "capabilities": [Gate(self._store), *(options.get("capabilities") or ())],
        }

    async def _save_result(
        self, held: Held | None, result: AgentRunResult[Any], agent: AnyAgent | None
    ) -> list[ParkedCall]:
        requests, schemas = result.conversation.deferred_tool_requests, _schemas(agent)
        calls = [_tool_call(part, schemas) for part in requests.approvals] if requests else []
        parked = []

        async def save(rows: list[JsonObject], tail: int) -> None:
            parked.extend(await self._save(held, calls, None, rows, tail))

        try:
            await _SavedWithRun(self._store, save).save(result if held else await self._in_thread(result))
        except ConversationConflict:
            if held:
                await self._store.runs.aclaim(self._thread_id, held.lease)  # Raises if the run was lost.
            raise
        return parked

    async def _in_thread(self, result: AgentRunResult[Any]) -> AgentRunResult[Any] | Conversation:
        """A run that began from `message_history` knows nothing of the thread, so it is added to its end."""
        own = result.conversation
        if own.conversation_id == self._thread_id and own.revision is not None:
            return result
        stored = await self._load()
        if own.conversation_id == self._thread_id and stored.revision is None:
            return result
        if all(message.run_id != result.run_id for message in stored.messages):
            stored.messages += added_by(result)
        elif own.deferred_tool_requests and not all(
            call in _unanswered(stored.messages) for call in own.deferred_tool_requests.approvals
        ):
            raise ConversationConflict(self._thread_id)  # It was paused before, and has gone on since.
        stored.usage, stored.deferred_tool_requests = stored.usage + own.usage, own.deferred_tool_requests
        return stored

    async def _closing_messages(self, decisions: Mapping[str, Decision]) -> list[JsonObject]:
        returns = []
        for part in _unanswered((await self._load()).messages):
            decision = decisions.get(part.tool_call_id)
            ran = decision and decision.outcome and decision.outcome.success
            told = decision.explain() if decision else DROPPED
            returns.append(
                ToolReturnPart(
                    part.tool_name, told, part.tool_call_id, outcome="success" if ran else "denied"
                )
            )
        return dump_messages([ModelRequest(returns)] if returns else [])


class _SavedWithRun(ThreadConversations):
    """Hands a save's rows to `save`, which writes them in one step with the run."""

    def __init__(self, store: Vendostore, save: Callable[[list[JsonObject], int], Awaitable[None]]) -> None:
        super().__init__(store)
        self._save = save

    async def _append(self, thread_id: str, rows: list[JsonObject], tail: int) -> None:
        await self._save(rows, tail)


def _tool_call(part: ToolCallPart, schemas: Mapping[str, JsonObject]) -> ToolCall:
    tool_input = to_jsonable_python(part.args_as_dict(), inf_nan_mode="strings")
    return ToolCall(part.tool_call_id, part.tool_name, tool_input, schemas.get(part.tool_name))


def _schemas(agent: AnyAgent | None) -> dict[str, JsonObject]:
    return {
        name: to_jsonable_python(tool.function_schema.json_schema)
        for toolset in (agent.toolsets if agent else ())
        if isinstance(toolset, FunctionToolset)
        for name, tool in toolset.tools.items()
    }


def _unanswered(messages: Sequence[ModelMessage]) -> list[ToolCallPart]:
    """The calls of the last response that have no result."""
    answered = set()
    for message in reversed(messages):
        if not isinstance(message, ModelRequest):
            return [part for part in message.tool_calls if part.tool_call_id not in answered]
        answered |= {getattr(part, "tool_call_id", None) for part in message.parts}
    return []
