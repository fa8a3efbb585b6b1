"""Finding where a window can start without holding a tool result whose call is missing."""

from collections.abc import Iterable, Iterator

from vendostore.contract.codec import JsonObject


def last_cut(messages: Iterable[tuple[int, JsonObject]]) -> int:
    """Given (seq, message) in order, the seq of the last message to drop, or -1 to keep all."""
    cut = -1
    call_seqs: dict[str, int] = {}
    for seq, message in messages:
        for is_result, call_id in _tool_links(message):
            if not isinstance(call_id, str):
                continue
            if not is_result:
                call_seqs[call_id] = seq
            elif call_seqs.get(call_id, -1) <= cut:
                cut = seq
    return cut


def _tool_links(message: JsonObject) -> Iterator[tuple[bool, object]]:
    """(is a result, the call's id) for each call and result in a message."""
    # OpenAI Chat Completions.
    for call in _objects(message.get("tool_calls")):
        yield False, call.get("id")
    yield True, message.get("tool_call_id")

    # OpenAI Responses.
    kind = str(message.get("type"))
    if kind.endswith("_output"):
        yield True, message.get("call_id")
    elif kind.endswith("_call"):
        yield False, message.get("call_id")
    elif kind == "mcp_approval_request":
        yield False, message.get("id")
    elif kind == "mcp_approval_response":
        yield True, message.get("approval_request_id")

    # Anthropic Messages.
    for block in _objects(message.get("content")):
        kind = str(block.get("type"))
        if kind.endswith("tool_use"):
            yield False, block.get("id")
        elif kind.endswith("tool_result"):
            yield True, block.get("tool_use_id")


def _objects(value: object) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
