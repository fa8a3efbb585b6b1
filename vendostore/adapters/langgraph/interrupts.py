"""From a graph's interrupts to calls that a person can answer, and from the answers to resume values."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from langchain_core.messages import AIMessage
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Interrupt
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from vendostore.adapters.inbox import Decision, ToolCall
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid

Graph = Pregel[Any, Any, Any, Any]

# The tool's name in the inbox, for an `interrupt()` that is about no tool.
INTERRUPT = "interrupt"


class Asked(NamedTuple):
    """One question of an interrupt. `allowed` holds the middleware's decisions, and is empty for others."""

    interrupt: Interrupt
    call: ToolCall
    allowed: Sequence[str] = ()


def questions_of(graph: Graph, interrupts: Sequence[Interrupt], messages: Sequence[Any]) -> list[Asked]:
    last = next((each for each in reversed(messages) if isinstance(each, AIMessage)), None)
    unmatched, asked = list(last.tool_calls) if last else [], []

    def tool(
        interrupt: Interrupt, name: str, arguments: Any, id: str | None, allowed: Sequence[str]
    ) -> Asked:
        # A batch does not name its calls. Those of a subgraph are not in these messages, and get no id.
        same = [each for each in unmatched if (each["name"], each["args"]) == (name, arguments)]
        if same and id is None:
            id = unmatched.pop(unmatched.index(same[0]))["id"]
        schema = _input_schema(graph, name) if "edit" in allowed else None
        return Asked(interrupt, ToolCall(id or "", name, _as_json(arguments), schema), allowed)

    for each in interrupts:
        match each.value:
            case {"action_requests": list(actions), "review_configs": list(configs)}:
                for action, config in zip(actions, configs, strict=True):
                    asked.append(
                        tool(each, action["name"], action["args"], None, config["allowed_decisions"])
                    )
            case {"type": "tool_approval", "tool_call_id": id, "name": name, "args": arguments}:
                asked.append(tool(each, name, arguments, id, _allowed_by(each.response_schema)))
            case value:
                asked.append(Asked(each, ToolCall(each.id, INTERRUPT, _as_json(value), None, _form(each))))
    return asked


def check_refusable(asked: Sequence[Asked]) -> None:
    for each in asked:
        if each.allowed and {"reject", "respond"}.isdisjoint(each.allowed):
            raise invalid(
                "allowed_decisions",
                f'of {each.call.tool_name!r} must hold "reject", since a question can expire',
            )


def resume_values(answered: Sequence[tuple[Asked, Decision]]) -> dict[str, Any]:
    """By the interrupt's id, as `Command(resume=...)` takes them."""
    values: dict[str, Any] = {}
    for (interrupt, call, allowed), decision in answered:
        if not allowed:
            values[interrupt.id] = _answer(interrupt, decision)
        elif "action_requests" in interrupt.value:
            batch = values.setdefault(interrupt.id, {"decisions": []})
            batch["decisions"].append(_review(call, allowed, decision))
        else:
            values[interrupt.id] = _review(call, allowed, decision)
    return values


def wording(value: Any) -> str:
    found = [value.get(key) for key in ("question", "message")] if isinstance(value, dict) else [value]
    return next((each for each in found if isinstance(each, str) and each.strip()), "May the agent go on?")


def is_accepted(decision: Decision) -> bool:
    return decision.parked is not None and decision.parked.status == "accept"


def _review(call: ToolCall, allowed: Sequence[str], decision: Decision) -> JsonObject:
    if decision.outcome is not None or decision.parked is None:
        return {"type": "reject" if "reject" in allowed else "respond", "message": decision.explain()}
    if decision.edit is None and "approve" in allowed:
        return {"type": "approve"}
    if "edit" in allowed:
        return {"type": "edit", "edited_action": {"name": call.tool_name, "args": decision.parked.tool_input}}
    return {
        "type": "respond" if "respond" in allowed else "reject",
        "message": decision.parked.reason or "Yes.",
    }


def _answer(interrupt: Interrupt, decision: Decision) -> Any:
    if interrupt.response_schema is None:
        return is_accepted(decision)
    content = (decision.parked.content if decision.parked else None) or {}
    return content if _is_object(interrupt.response_schema) else content["answer"]


def _form(interrupt: Interrupt) -> JsonObject | None:
    """An answer is always an object, so any other value becomes its one field."""
    schema = cast(JsonObject | None, interrupt.response_schema)
    if schema is None or _is_object(schema):
        return schema
    definitions: JsonObject = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    answer = {key: value for key, value in schema.items() if key not in definitions}
    return {"type": "object", "properties": {"answer": answer}, "required": ["answer"], **definitions}


def _is_object(schema: Any) -> bool:
    return bool(schema.get("type") == "object")


def _allowed_by(schema: Any) -> list[str]:
    """The decisions that a single call's interrupt offers, which only its schema tells."""
    options = [schema, *schema.get("$defs", {}).values()]
    found = [each.get("properties", {}).get("type", {}).get("const") for each in options]
    return [each for each in ("approve", "edit", "reject", "respond") if each in found]


def _input_schema(graph: Graph, name: str) -> JsonObject | None:
    graphs = [graph, *(each for _, each in graph.get_subgraphs(recurse=True) if isinstance(each, Pregel))]
    nodes = [
        node.bound for each in graphs for node in each.nodes.values() if isinstance(node.bound, ToolNode)
    ]
    for node in nodes:
        if tool := node.tools_by_name.get(name):
            schema = tool.tool_call_schema
            if isinstance(schema, type):
                return schema.model_json_schema() if issubclass(schema, BaseModel) else None
            return schema
    return None


def _as_json(value: Any) -> Any:
    return to_jsonable_python(value, bytes_mode="base64", fallback=repr)
