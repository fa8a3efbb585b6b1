"""Run by either release: prints all that can be read, in process or, given a URL and a key, over HTTP."""

import json
import re
import sys

import vendostore

# Fields that the release lacks, where they say nothing new.
NEWER = re.compile(
    r", (approver|thread_id|context|input_schema|reason|person|original_input)=None"
    r"|, edited=False|, run_status=(None|'\w+')"
    r"|, message_count=\d+, preview=('[^']*'|\"[^\"]*\")"
    r"|, updated_at=(None|datetime\.datetime\([^)]*\)), ttl_seconds=None, payload=None"
    r"|(?<=\}), created_at=(None|datetime\.datetime\([^)]*\))"
)


def everything(store):
    threads, knowledge, questions = store.threads, store.knowledge, store.elicitation
    yield (listed := threads.list_threads().items)
    for thread_id in [*(each.id for each in listed), "expired", "first", "second"]:
        yield (
            threads.get(thread_id),
            threads.list(thread_id),
            threads.messages(thread_id, 2, whole_turns=True),
        )
    yield (sessions := store.sessions.list().items)
    for session in [*(each.id for each in sessions), "expired"]:
        yield knowledge.scan(session), knowledge.list_artifacts(session), knowledge.get_artifact(session, "k")
        yield knowledge.fingerprint(session), knowledge.get(session, "edited"), questions.get_pending(session)
    for mode in "hybrid", "vector", "keyword":
        yield knowledge.semantic_query("s1", "where is parcel INV-20931?", mode=mode)
    yield knowledge.semantic_query("own", embedding=[1, 2, 3])
    for name in "billing", "none":
        yield store.tools.get(name), store.tools.lookup(name, "a"), store.tools.search(name, "money back")
    yield (asked := questions.list().items)
    yield questions.list(resumable=True).items, questions.list(status="pending", newest_first=True).items
    for call in (each for each in asked if each.tool_name):
        yield questions.get_pending_fallback(call.id), questions.get_fallback_result(call.id)


store = vendostore.connect(*sys.argv[1:]) if sys.argv[1:] else vendostore.open(subject="nobody")
print(
    json.dumps(
        [
            NEWER.sub("", ascii(read)).replace("ListedThread(", "ThreadSummary(")
            for name in ("zoë", "bob")
            for read in everything(store.as_subject(name))
        ]
    )
)
