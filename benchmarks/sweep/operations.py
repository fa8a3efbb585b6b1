"""Each method of the store, with what it is called with. Preparing the arguments is not timed."""

from collections.abc import Callable
from typing import Any

from benchmarks.sweep.scene import ACCEPT, SCHEMA, Scene, new_id


class Keywords(dict[str, Any]):
    """As the last of a call's arguments: its keyword arguments."""


QUERY = "which refund was late after the outage?"

# By "domain.method", and after a space what sets this call apart.
OPERATIONS: dict[str, Callable[[Scene], tuple[Any, ...]]] = {
    "threads.append": lambda s: (s.edited, s.pair),
    "threads.upsert_many of 2": lambda s: (s.edited, [{**each, "id": new_id()} for each in s.pair]),
    "threads.upsert_many of all, pruning": lambda s: (s.thread, s.transcript, Keywords(prune=True)),
    "threads.upsert": lambda s: (s.edited, {"id": "m7", "content": new_id()}, 7),
    "threads.list": lambda s: (s.thread,),
    "threads.messages last 50, whole turns": lambda s: (s.thread, 50, None, True),
    "threads.pop": lambda s: (s.new_message() and s.edited,),
    "threads.delete_message": lambda s: (s.edited, s.new_message()),
    "threads.clear": lambda s: (s.new_thread(),),
    "threads.compact": lambda s: (*s.read_thread(), s.pair),
    "threads.fork": lambda s: (s.thread,),
    "threads.get": lambda s: (s.thread,),
    "threads.update": lambda s: (s.edited, Keywords(state={"step": new_id()})),
    "threads.delete": lambda s: (s.new_thread(),),
    "threads.list_threads": lambda s: ({"team": {"$exists": True}},),
    "threads.create": lambda s: (),
    "knowledge.semantic_query": lambda s: ("board", QUERY),
    "knowledge.semantic_query filtered": lambda s: ("board", QUERY, 10, {"run_id": 3}),
    "knowledge.semantic_query by keyword": lambda s: ("board", QUERY, Keywords(mode="keyword")),
    "knowledge.scan": lambda s: ("board",),
    "knowledge.scan filtered": lambda s: ("board", {"run_id": 3}),
    "knowledge.get": lambda s: ("board", "e7"),
    "knowledge.get_artifact": lambda s: ("board", "k7"),
    "knowledge.has_artifact": lambda s: ("board", "k7"),
    "knowledge.list_artifacts": lambda s: ("board",),
    "knowledge.fingerprint": lambda s: ("board",),
    "knowledge.warm": lambda s: ("board",),
    "knowledge.put": lambda s: ("board", s.texts[1]),
    "knowledge.put_many": lambda s: (new_id(), s.batch),
    "knowledge.update": lambda s: ("board", "e7", s.texts[2]),
    "knowledge.delete": lambda s: ("board", s.new_entry()),
    "knowledge.delete_session": lambda s: (s.new_session(),),
    "tools.put with one changed": lambda s: ("tools", [*s.tools, {"name": "new", "description": new_id()}]),
    "tools.get": lambda s: ("tools",),
    "tools.lookup": lambda s: ("tools", "tool_7"),
    "tools.search": lambda s: ("tools", QUERY),
    "tools.delete": lambda s: (s.new_toolset(),),
    "sessions.get": lambda s: ("board",),
    "sessions.put": lambda s: ("board", Keywords(ttl_seconds=3_600)),
    "sessions.list": lambda s: (Keywords(limit=50),),
    "sessions.delete": lambda s: (s.new_session(),),
    "elicitation.list": lambda s: (Keywords(status="pending"),),
    "elicitation.get": lambda s: (s.answered,),
    "elicitation.get_pending": lambda s: ("asked-7",),
    "elicitation.set_pending": lambda s: ("replaced", "Refund how much?", SCHEMA),
    "elicitation.ask with no wait": lambda s: ("replaced", "Refund how much?", SCHEMA, Keywords(timeout=0)),
    "elicitation.delete_pending": lambda s: (s.new_question(),),
    "elicitation.publish_result": lambda s: (s.new_question(), None, ACCEPT),
    "elicitation.wait_result": lambda s: (s.answered,),
    "elicitation.subscribe_result": lambda s: (s.answered, id),
    "elicitation.set_resolved_result": lambda s: (s.new_question(), None, ACCEPT),
    "elicitation.get_resolved_result": lambda s: (s.answered,),
    "elicitation.delete_resolved_result": lambda s: (s.new_answer(),),
    "elicitation.set_pending_fallback": lambda s: (*s.call(), Keywords(ttl_seconds=1)),
    "elicitation.get_pending_fallback": lambda s: (s.finished,),
    "elicitation.delete_pending_fallback": lambda s: (s.new_call(),),
    "elicitation.claim": lambda s: (s.new_approval(),),
    "elicitation.publish_fallback_result": lambda s: (s.new_approval(), Keywords(success=True)),
    "elicitation.get_fallback_result": lambda s: (s.finished,),
    "elicitation.wait_fallback_result": lambda s: (s.finished,),
    "elicitation.subscribe_fallback_result": lambda s: (s.finished, id),
    "elicitation.resume": lambda s: (s.new_approval(), lambda *_: "done"),
}

MCP_TOOLS: dict[str, Callable[[Scene], dict[str, Any]]] = {
    "recall": lambda s: {"session_id": "board", "query": QUERY},
    "remember": lambda s: {"session_id": "board", "content": s.texts[1]},
    "get_artifact": lambda s: {"session_id": "board", "identity_key": "k7"},
    "search_tools": lambda s: {"toolset": "tools", "query": QUERY},
    "read_thread": lambda s: {"thread_id": s.thread},
    "ask_user": lambda s: {
        "session_id": "asked",
        "message": "Refund how much?",
        "requested_schema": SCHEMA,
    },
    "wait_for_answer": lambda s: {"question_id": s.answered},
    "relay_answer": lambda s: {"question_id": s.new_question(), **ACCEPT},
}
