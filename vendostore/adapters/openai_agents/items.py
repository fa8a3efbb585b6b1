"""Reading and amending the SDK's items, and the JSON of its saved runs."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from agents import Agent, FunctionTool, ToolApprovalItem
from pydantic_core import to_jsonable_python

from vendostore.adapters.inbox import DROPPED, Decision, ToolCall
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Invalid
from vendostore.contract.limits import Limits

HOSTED = "mcp_approval_request"
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "apply_patch_call_output", "shell_call_output")
_ANSWERS = (*_OUTPUTS, "mcp_approval_response")


def raw(item: ToolApprovalItem) -> JsonObject:
    fields: JsonObject = to_jsonable_python(item.raw_item, exclude_none=True)
    return fields | fields["provider_data"] if fields.get("type") == "hosted_tool_call" else fields


def tool_call(item: ToolApprovalItem, *, with_server: bool = True) -> ToolCall:
    fields, name = raw(item), item.qualified_name or item.name or "tool"
    if with_server and "server_label" in fields:
        name = f"{fields['server_label']}.{name}"
    # Shell and patch calls have no `arguments`: what they would do is in fields of their own.
    tool_input = fields if item.arguments is None else parse(item.arguments)
    tools = item.agent.tools if fields.get("type") == "function_call" else []
    schemas = (
        to_jsonable_python(tool.params_json_schema)
        for tool in tools
        if isinstance(tool, FunctionTool) and tool.qualified_name == name
    )
    return ToolCall(item.call_id or "", name, tool_input, next(schemas, None))


def parse(arguments: str) -> Any:
    with contextlib.suppress(Invalid):  # Text that is not JSON is shown as it is.
        parsed = codec.parse(arguments, "arguments", Limits())
        codec.encode(parsed, "arguments", Limits())
        return parsed
    return arguments


def forget_decisions(run: JsonObject, agent: Agent[Any], was_approved: Callable[[ToolCall], bool]) -> None:
    """The thread's owner can write a saved run, so an approval that is recorded there counts for nothing.

    But an agent used as a tool needs its own approval to go on after a pause. That is kept if it is true.
    """
    agent_tools = _agent_tools(agent)
    for state in _states(run):
        begun = [each["tool_call"] for each in _objects(state) if "agent_run_state" in each]
        calls = [ToolCall(each["call_id"], each["name"], parse(each["arguments"])) for each in begun]
        context = state["context"]
        context["approvals"] = {}
        context.pop("hosted_mcp_approvals", None)
        if records := context.pop("function_tool_approvals", None):
            kept = [call for call in calls if call.tool_name in agent_tools and was_approved(call)]
            context["function_tool_approvals"] = [
                record | {"decision": {"approved": ids, "rejected": []}}
                for record in records
                if (ids := [call.call_id for call in kept if call.tool_name == record["tool_key"]])
            ]


def edit_call(run: JsonObject, item: ToolApprovalItem, tool_input: Any) -> None:
    """Change the saved call itself, so that guardrails and hooks see the input that runs."""
    for state in _states(run):
        calls = [
            each
            for each in _objects(state)
            if (each.get("type"), each.get("call_id"), each.get("arguments"))
            == ("function_call", item.call_id, item.arguments)
        ]
        for call in calls:
            call["arguments"] = json.dumps(tool_input)
        if calls:
            # The SDK's fingerprint of the call as it was. It takes a new one.
            state["context"].get("tool_invocations", {}).pop(item.call_id, None)


def add_notes(items: list[Any], notes: Mapping[str, str]) -> None:
    """Put each note after the latest result of the call that it names."""
    left = dict(notes)
    for at in reversed(range(len(items))):
        if _is_result(items[at], left):
            items[at] = _noted(items[at], left.pop(items[at]["call_id"]))


def add_notes_to_run(run: JsonObject, notes: Mapping[str, str]) -> None:
    for state in _states(run):
        for each in list(_objects(state)):
            if _is_result(each, notes):
                each.update(_noted(each, notes[each["call_id"]]))


def missing_results(items: Sequence[JsonObject], decisions: Mapping[str, Decision]) -> list[JsonObject]:
    """A result for each call that has none. Model APIs refuse a transcript without them."""
    missing: dict[Any, JsonObject] = {}
    for item in items:
        id = _call_id(item)
        if result := _result(item.get("type"), id, decisions[id].explain() if id in decisions else DROPPED):
            missing[id] = result
        elif item.get("role") == "user":
            missing.clear()  # A result cannot follow a later turn.
        else:
            missing.pop(id, None)
    return list(missing.values())


def drop_orphans(items: list[JsonObject], thread: Sequence[JsonObject]) -> None:
    """Remove the results whose calls were cleared from the thread meanwhile. Model APIs refuse them."""
    calls = {_call_id(each) for each in (*thread, *items) if each.get("type") not in _ANSWERS}
    items[:] = [each for each in items if each.get("type") not in _ANSWERS or _call_id(each) in calls]


def is_overtaken(run: Sequence[JsonObject], thread: Sequence[JsonObject]) -> bool:
    """Whether the thread holds one of the run's open calls, with its result or a later turn after it."""
    in_run, in_thread = ({_call_id(each) for each in missing_results(items, {})} for items in (run, thread))
    return any(_call_id(item) in in_run - in_thread for item in thread)


def _call_id(item: JsonObject) -> Any:
    return item.get("call_id") or item.get("approval_request_id") or item.get("id", "")


def _result(kind: object, id: object, text: str) -> JsonObject | None:
    result = {"type": f"{kind}_output", "call_id": id, "output": text}
    match kind:
        case "function_call" | "custom_tool_call":
            return result
        case "apply_patch_call":
            return result | {"status": "failed"}
        case "shell_call":
            return result | {
                "output": [{"stdout": "", "stderr": text, "outcome": {"type": "exit", "exit_code": 1}}]
            }
        case "mcp_approval_request":
            return {
                "type": "mcp_approval_response",
                "approval_request_id": id,
                "approve": False,
                "reason": text,
            }
    return None


def _is_result(item: Any, call_ids: Mapping[str, str]) -> bool:
    return isinstance(item, dict) and item.get("type") in _OUTPUTS and item.get("call_id") in call_ids


def _noted(result: JsonObject, note: str) -> JsonObject:
    output = result.get("output") or ""
    if isinstance(output, str):
        return result | {"output": f"{output}\n\n{note}"}
    if result["type"] == "shell_call_output":
        return result | {
            "output": [*output[:-1], output[-1] | {"stderr": f"{output[-1]['stderr']}\n\n{note}"}]
        }
    return result | {"output": [*output, {"type": "input_text", "text": note}]}


def _agent_tools(first: Agent[Any]) -> set[str]:
    """The names that stand for agents, and for no other tool, wherever a run can go."""
    agents, names, others = [first], set[str](), set[str]()
    for agent in agents:
        reached = [each if isinstance(each, Agent) else _handoff_target(each) for each in agent.handoffs]
        for tool in agent.tools:
            reached.append(getattr(tool, "_agent_instance", None))
            (names if reached[-1] else others).add(tool.name)
        agents += [each for each in reached if each and not any(each is known for known in agents)]
    return names - others


def _handoff_target(handoff: object) -> Any:
    reference = getattr(handoff, "_agent_ref", None)
    return reference() if reference else None


def _states(run: JsonObject) -> Iterator[JsonObject]:
    """The run, and those of the agents that it is using as tools."""
    yield run
    for each in _objects(run):
        if isinstance(each.get("agent_run_state"), dict):
            yield from _states(each["agent_run_state"])


def _objects(value: Any) -> Iterator[JsonObject]:
    """The objects of one run, without its history from before, where a call's id may have been used too."""
    if isinstance(value, dict):
        yield value
        value = [each for key, each in value.items() if key not in ("original_input", "agent_run_state")]
    if isinstance(value, list):
        for each in value:
            yield from _objects(each)
