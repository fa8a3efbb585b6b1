"""Tool results, cut to a size that leaves a model room to think."""

from collections.abc import Sequence

from mcp.types import CallToolResult, TextContent

from vendostore.contract import codec, wire
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import VendostoreError
from vendostore.mcp.surrogates import holds_surrogates

# Bytes of JSON: about 10,000 tokens, and a tenth of that for each of many items.
RESULT_BYTES = 40_000
ITEM_BYTES = 4_000


def result_of(value: JsonObject, *, is_error: bool = False) -> CallToolResult:
    """The text is always exact. The structured copy is left out if a client could not parse it."""
    text = wire.dumps(value).decode()
    plain = codec.decode(text)
    structured = {} if holds_surrogates(plain) else {"structured_content": plain}
    return CallToolResult(content=[TextContent(text=text)], is_error=is_error, **structured)


def error_result(error: VendostoreError) -> CallToolResult:
    return result_of({"error": shrink(error.to_wire(), ITEM_BYTES)}, is_error=True)


def fitting(items: Sequence[JsonObject]) -> list[JsonObject]:
    """As many of the first items as fit in a result, each shrunk to its share."""
    kept: list[JsonObject] = []
    room = RESULT_BYTES
    for item in items:
        shrunk = shrink(item, max(RESULT_BYTES // len(items), ITEM_BYTES))
        room -= _size(shrunk)
        if kept and room < 0:
            break
        kept.append(shrunk)
    return kept


def shrink(item: JsonObject, room: int) -> JsonObject:
    """Cut the largest fields to the start of their text, or of their JSON, and name them in `truncated`."""
    sizes = {name: _size(value) for name, value in item.items()}
    room -= _size({**dict.fromkeys(item, 0), "truncated": list(item)})
    cut = {}
    for done, name in enumerate(sorted(item, key=sizes.__getitem__)):
        share = room // (len(item) - done)
        if sizes[name] > share:
            value = item[name]
            cut[name] = start_of(value if isinstance(value, str) else wire.dumps(value).decode(), share)
        room -= min(sizes[name], share)
    return {**item, **cut, "truncated": list(cut)} if cut else item


def start_of(text: str, room: int) -> str:
    """A start of `text` that takes at most `room` bytes as JSON."""
    text = text[:room]
    while (size := _size(text)) > room:
        text = text[: len(text) * room // size]
    return text


def _size(value: object) -> int:
    return len(wire.dumps(value))
