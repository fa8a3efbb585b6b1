"""The tools over blackboards, toolsets and transcripts."""

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_int, check_object
from vendostore.contract.knowledge import Hit
from vendostore.mcp.results import ITEM_BYTES, RESULT_BYTES, fitting, shrink, start_of
from vendostore.mcp.tool import SESSION_ID, Call, argument, tool

_MAX_ITEMS = 100
_WHOLE_CONTENT_CHARACTERS = 2_000


def _count(description: str) -> JsonObject:
    return argument("integer", description, minimum=1, maximum=_MAX_ITEMS)


@tool(
    "knowledge",
    "write",
    session_id=SESSION_ID,
    content=argument("string", "The text to keep. Write it so that it makes sense on its own later."),
    identity_key=argument("string", 'A key to fetch it by with get_artifact, such as "invoice:20931".'),
    metadata=argument("object", 'Labels that recall can filter on, such as {"kind": "decision"}.'),
    id=argument("string", "The id of an earlier entry, to replace that entry. Leave out to add one."),
)
def remember(
    call: Call,
    session_id: str,
    content: str,
    identity_key: str | None = None,
    metadata: JsonObject | None = None,
    id: str | None = None,
) -> JsonObject:
    """Save a fact, a decision or a tool's output in the session's memory, to find later with recall.

    It lasts beyond this conversation. Save one topic in each call. Returns the entry's id.
    """
    if identity_key is not None:
        metadata = {
            **check_object({} if metadata is None else metadata, "metadata"),
            "identity_key": identity_key,
        }
    written = call.store.knowledge.put(session_id, content, metadata, id=id)
    return {"id": written.id, "revision": written.revision}


@tool(
    "knowledge",
    "read",
    session_id=SESSION_ID,
    query=argument("string", "What you want to know, in plain words. Exact names and numbers help."),
    k=_count("How many entries to return."),
    filter=argument(
        "object",
        'Only entries whose metadata matches every key: {"kind": "decision"}, a list for any of several '
        'values, or {"attempt": {"$gte": 2}} with $ne, $in, $nin, $gt, $gte, $lt, $lte, $exists, $contains.',
    ),
)
def recall(
    call: Call, session_id: str, query: str, k: int = 5, filter: JsonObject | None = None
) -> JsonObject:
    """Search the session's memory by meaning and by keyword. Use it before you repeat work or ask the user.

    Returns the closest entries, best first, even if none is relevant, so read them. A long entry comes as its
    best `passage`: pass its id to get_artifact for all of it. `omitted` counts hits that did not fit.
    """
    hits = call.store.knowledge.semantic_query(session_id, query, check_int(k, "k", 1, _MAX_ITEMS), filter)
    return _ranked([_hit(hit) for hit in hits])


@tool(
    "knowledge",
    "read",
    session_id=SESSION_ID,
    identity_key=argument("string", "The key that it was saved under. Gives the latest such entry."),
    id=argument("string", "Instead of a key: an entry's id, from remember or recall."),
    offset=argument("integer", "Where to go on: the `next_offset` of the previous call.", minimum=0),
)
def get_artifact(
    call: Call, session_id: str, identity_key: str | None = None, id: str | None = None, offset: int = 0
) -> JsonObject:
    """Fetch one saved entry exactly, by `identity_key` or by `id`, to reuse a result instead of redoing it.

    `found` is false if there is none. Long content comes in parts: call again with `next_offset`, until null.
    """
    check_int(offset, "offset")
    if identity_key is not None and id is None:
        entry = call.store.knowledge.get_artifact(session_id, identity_key)
    elif id is not None and identity_key is None:
        entry = call.store.knowledge.get(session_id, id)
    else:
        raise invalid("identity_key", "or id is required, and not both")
    if entry is None:
        return {"found": False}
    about = {
        "id": entry.id,
        "revision": entry.revision,
        "metadata": entry.metadata,
        "created_at": entry.created_at,
    }
    part = start_of(entry.content[offset:], RESULT_BYTES - ITEM_BYTES)
    end = offset + len(part)
    return {
        "found": True,
        **shrink(about, ITEM_BYTES),
        "content": part,
        "next_offset": end if end < len(entry.content) else None,
    }


@tool(
    "tools",
    "read",
    toolset=argument("string", "The name of the catalogue, as your instructions give it."),
    query=argument("string", "What you need to do, or the name of a tool."),
    k=_count("How many tools to return."),
)
def search_tools(call: Call, toolset: str, query: str, k: int = 5) -> JsonObject:
    """Find the tools that fit a task in a stored catalogue, best first, with their input schemas.

    It describes tools and runs none. An unknown catalogue gives no items. If a schema is `truncated`, search
    for that tool's name with k=1.
    """
    hits = call.store.tools.search(toolset, query, check_int(k, "k", 1, _MAX_ITEMS))
    return _ranked(
        [
            {
                "name": hit.name,
                "score": hit.score,
                "description": hit.description,
                "input_schema": hit.input_schema,
            }
            for hit in hits
        ]
    )


@tool(
    "threads",
    "read",
    thread_id=argument("string", "The id of the conversation."),
    last=_count("How many messages to return."),
    before_seq=argument("integer", "Only messages before this position, to page back in time.", minimum=0),
)
def read_thread(call: Call, thread_id: str, last: int = 20, before_seq: int | None = None) -> JsonObject:
    """Read the latest messages of a stored conversation, oldest first. An unknown thread gives no items.

    For earlier ones, call again with `next_before_seq` as `before_seq`, until it is null. To see more of a
    `truncated` message, ask for it alone: last=1, and its seq plus 1 as `before_seq`.
    """
    # One more than asked shows whether there are earlier ones.
    wanted = check_int(last, "last", 1, _MAX_ITEMS) + 1
    stored = call.store.threads.list(thread_id, wanted, before_seq=before_seq)
    newest_first = fitting([{"seq": each.seq, "message": each.message} for each in stored[::-1][:last]])
    more = len(newest_first) < len(stored)
    return {"items": newest_first[::-1], "next_before_seq": newest_first[-1]["seq"] if more else None}


def _hit(hit: Hit) -> JsonObject:
    whole = len(hit.content) <= _WHOLE_CONTENT_CHARACTERS
    text = {"content": hit.content} if whole else {"passage": hit.passage, "content_length": len(hit.content)}
    return {"id": hit.id, "score": hit.score, **text, "metadata": hit.metadata, "created_at": hit.created_at}


def _ranked(items: list[JsonObject]) -> JsonObject:
    kept = fitting(items)
    return {"items": kept, "omitted": len(items) - len(kept)}


TOOLS = (remember, recall, get_artifact, search_tools, read_thread)
