"""Claiming each approved call as it starts, and publishing its outcome as it ends."""

import contextlib
import json
import threading
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from agents import Agent, AgentHooks, FunctionTool, ItemHelpers, ModelResponse, Tool, ToolApprovalItem
from agents.tool import default_tool_error_function, default_tool_timeout_error_message
from pydantic_core import to_jsonable_python

from vendostore.adapters.inbox import Decision, Inbox
from vendostore.adapters.openai_agents import items
from vendostore.adapters.openai_agents.claims import Claims
from vendostore.contract.errors import AlreadyClaimed, invalid
from vendostore.contract.twins import in_thread


@dataclass
class Step:
    """The approved calls of a resumed run, by their parked ids, and the notes for the model, by call id."""

    inbox: Inbox
    claims: Claims
    waiting: dict[str, ToolApprovalItem] = field(default_factory=dict)
    running: dict[str, ToolApprovalItem] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    call_ids: set[str] = field(default_factory=set)

    def expect(self, decision: Decision, item: ToolApprovalItem) -> None:
        self.waiting[decision.id] = item
        self.call_ids.add(call_id := item.call_id or "")
        if decision.note:
            self.notes[call_id] = decision.note

    async def start(self, id: str) -> None:
        self.running[id] = self.waiting.pop(id)
        if await self.claims.take(id):
            await in_thread(self.inbox.withdraw, [id])
            raise AlreadyClaimed(f"The call {id!r} was just withdrawn, or run elsewhere. Resume again.")

    async def end(self, id: str, result: Any = None, error: str | None = None) -> None:
        del self.running[id]
        await self.claims.report(id, result, error)


current_step: ContextVar[Step | None] = ContextVar("vendostore_step", default=None)

_attaching = threading.Lock()


@contextlib.contextmanager
def watching(agents: Iterable[Agent[Any]]) -> Iterator[None]:
    """Put `_Hooks` in front of the agents' own for a while. A run's hooks miss an agent used as a tool."""
    attached = []
    with _attaching:
        for agent in agents:
            hooks = agent.hooks = agent.hooks if isinstance(agent.hooks, _Hooks) else _Hooks(agent.hooks)
            hooks.users += 1
            attached.append((agent, hooks))
    try:
        yield
    finally:
        with _attaching:
            for agent, hooks in attached:
                hooks.users -= 1
                if not hooks.users and agent.hooks is hooks:
                    agent.hooks = hooks.replaced


class _Hooks(AgentHooks[Any]):
    """For any run but a resumed one, it only passes events on."""

    def __init__(self, replaced: AgentHooks[Any] | None) -> None:
        self.replaced, self.users = replaced, 0
        self._own = replaced or AgentHooks()
        for name in vars(AgentHooks.__origin__).keys() - vars(_Hooks).keys():  # type: ignore[attr-defined]
            if name.startswith("on_"):
                setattr(self, name, getattr(self._own, name))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_own"), name)

    async def on_tool_start(self, context: Any, agent: Agent[Any], tool: Tool) -> None:
        await self._own.on_tool_start(context, agent, tool)
        if not (step := current_step.get()):
            return
        if id := _local_call(step.waiting, context, agent, tool):
            await step.start(id)
        elif (
            getattr(tool, "needs_approval", False) and getattr(context, "tool_call_id", None) in step.call_ids
        ):
            # The SDK goes by the call's id, which a forged state can give to another tool or input.
            raise invalid("state", "holds another call than the one that was approved; discard this run")

    async def on_tool_end(self, context: Any, agent: Agent[Any], tool: Tool, result: object) -> None:
        if (step := current_step.get()) and (id := _local_call(step.running, context, agent, tool)):
            failed = isinstance(result, str) and result in _failure_texts(context, tool)
            await step.end(id, _as_given(context, tool, result), str(result) if failed else None)
        await self._own.on_tool_end(context, agent, tool, result)

    async def on_llm_start(
        self, context: Any, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        if step := current_step.get():
            items.add_notes(input_items, step.notes)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)
        if step:
            # A hosted call is run by the model's provider, as part of this request.
            for id in _hosted_calls(step.waiting, agent):
                await step.start(id)

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        if step := current_step.get():
            made = {getattr(each, "approval_request_id", None): each for each in response.output}
            for id in _hosted_calls(step.running, agent):
                if call := made.get(step.running[id].call_id):
                    fields = to_jsonable_python(call, exclude_none=True)
                    error = fields.get("error") or (fields.get("status") == "failed" and "failed")
                    await step.end(id, fields.get("output"), _text(error) if error else None)
        await self._own.on_llm_end(context, agent, response)


def _local_call(
    calls: dict[str, ToolApprovalItem], context: Any, agent: Agent[Any], tool: Tool
) -> str | None:
    """Shell and patch calls come with no id, but they run one at a time, in order."""
    call_id = getattr(context, "tool_call_id", None)
    for id, item in calls.items():
        if item.agent is not agent or item.name != tool.name or call_id not in (None, item.call_id):
            continue
        if not isinstance(tool, FunctionTool):
            return id
        if (item.qualified_name, item.arguments) == (tool.qualified_name, context.tool_arguments):
            return id
    return None


def _hosted_calls(calls: dict[str, ToolApprovalItem], agent: Agent[Any]) -> list[str]:
    return [
        id for id, item in calls.items() if item.agent is agent and items.raw(item)["type"] == items.HOSTED
    ]


def _failure_texts(context: Any, tool: Tool) -> Iterator[str]:
    """What the SDK makes of a tool's exception, and of its timeout."""
    yield default_tool_error_function(context, Exception())
    if isinstance(tool, FunctionTool) and tool.timeout_seconds is not None:
        yield default_tool_timeout_error_message(tool_name=tool.name, timeout_seconds=tool.timeout_seconds)


def _as_given(context: Any, tool: Tool, result: object) -> Any:
    """The result as the model gets it."""
    if getattr(context, "tool_call", None) is None or getattr(tool, "output_json_schema", None):
        return _text(to_jsonable_python(result, serialize_unknown=True))
    return ItemHelpers.tool_call_output_item(context.tool_call, result)["output"]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
