"""For each limit, the calls that it bounds. Each is `call(store, amount)` and uses exactly that amount."""

import uuid
from collections import defaultdict

from tests.checkpoints import examples as checkpoints

CASES = defaultdict(list)


def bounded_by(limit):
    return CASES[limit].append


def new_id():
    return uuid.uuid4().hex


def text_of(size):
    """A string of `size` bytes as JSON, with a letter that takes two of them."""
    return "é" + "x" * (size - 4)


def object_of(size, key="a"):
    return {key: text_of(size - len(key) - 5)}


def nested(depth):
    return {"a": nested(depth - 1)} if depth > 1 else {}


def accepted_call(store):
    id = store.elicitation.set_pending_fallback(new_id(), "s", "refund", None, "Go?").id
    return store.elicitation.publish_result(id, None, {"status": "accept"}).id


@bounded_by("max_payload_bytes")
def message(store, size):
    store.threads.append(new_id(), [object_of(size)])


@bounded_by("max_payload_bytes")
def state(store, size):
    store.threads.update(store.threads.create().id, state=text_of(size))


@bounded_by("max_payload_bytes")
def blob(store, size):
    store.checkpoints.save(new_id(), blobs=[checkpoints.blob("k", "x" * size)])


@bounded_by("max_metadata_bytes")
def task_write(store, size):
    store.checkpoints.save(new_id(), writes=[checkpoints.write("1", "x" * size)])


@bounded_by("max_batch_items")
def blobs(store, count):
    store.checkpoints.save(new_id(), blobs=[checkpoints.blob(f"k{number}") for number in range(count)])


@bounded_by("max_payload_bytes")
def entry(store, size):
    store.knowledge.put("s", text_of(size), index=False)


@bounded_by("max_payload_bytes")
def tool_input(store, size):
    store.elicitation.set_pending_fallback(new_id(), "s", "refund", text_of(size), "Go?")


@bounded_by("max_payload_bytes")
def outcome(store, size):
    store.elicitation.publish_fallback_result(accepted_call(store), success=True, result=text_of(size))


@bounded_by("max_batch_items")
def messages(store, count):
    store.threads.upsert_many(new_id(), [{"id": str(number)} for number in range(count)])


@bounded_by("max_batch_items")
def entries(store, count):
    store.knowledge.put_many("s", [{"content": ""}] * count)


@bounded_by("max_embed_bytes")
def text_to_embed(store, size):
    # Blanks count, and cost the model nothing.
    store.knowledge.put_many("s", [{"content": "é"}, {"content": "late".ljust(size - 2)}])


@bounded_by("max_metadata_bytes")
def thread_metadata(store, size):
    store.threads.create(metadata=object_of(size))


@bounded_by("max_metadata_bytes")
def entry_metadata(store, size):
    store.knowledge.put("s", "", object_of(size))


@bounded_by("max_metadata_bytes")
def search_filter(store, size):
    store.knowledge.semantic_query("s", "late", filter=object_of(size), mode="keyword")


@bounded_by("max_question_bytes")
def question(store, size):
    store.elicitation.set_pending("s", text_of(size))


@bounded_by("max_question_bytes")
def url(store, size):
    store.elicitation.set_pending("s", "Go?", mode="url", url="https://example.com/".ljust(size - 2, "x"))


@bounded_by("max_schema_bytes")
def schema(store, size):
    store.elicitation.set_pending("s", "Go?", object_of(size, "description"))


@bounded_by("max_answer_bytes")
def answer(store, size):
    id = store.elicitation.set_pending("s", "Go?").id
    store.elicitation.publish_result(id, None, {"status": "accept", "content": object_of(size)})


@bounded_by("max_json_depth")
def nested_message(store, depth):
    store.threads.append(new_id(), [nested(depth)])


@bounded_by("max_json_depth")
def nested_metadata(store, depth):
    store.knowledge.put("s", "", nested(depth))


@bounded_by("max_page_items")
def page_of_threads(store, count):
    store.threads.list_threads(limit=count)


@bounded_by("max_page_items")
def page_of_sessions(store, count):
    store.sessions.list(limit=count)


@bounded_by("max_page_items")
def page_of_questions(store, count):
    store.elicitation.list(limit=count)


@bounded_by("max_page_items")
def hits(store, k):
    store.knowledge.semantic_query("s", "late", k, mode="keyword")


@bounded_by("max_page_items")
def tool_hits(store, k):
    store.tools.search("tools", "refund", k)


@bounded_by("max_vector_width")
def vector(store, width):
    store.knowledge.put("s", "late", embedding=[1.0] * width)


@bounded_by("max_vector_width")
def query_vector(store, width):
    store.knowledge.semantic_query("s", embedding=[1.0] * width)


@bounded_by("max_question_seconds")
def lifetime(store, seconds):
    store.elicitation.set_pending("s", "Go?", ttl_seconds=seconds)


@bounded_by("max_append_bytes")
def chunk(store, size):
    store.streams.append(store.streams.create(new_id()).name, [text_of(size - 2)])


# Bounds that are no setting: the call, the most that it takes, and the field that a refusal names.
FIXED_BOUNDS = {
    "thread id": (lambda store, n: store.threads.create(new_id().ljust(n, "😀")), 255, "id"),
    "thread id in a path": (lambda store, n: store.threads.get("😀" * n), 255, "thread_id"),
    "message id": (lambda store, n: store.threads.upsert_many(new_id(), [{"id": "😀" * n}]), 255, "id"),
    "idempotency key": (lambda store, n: store.threads.append(new_id(), [{}], "😀" * n), 255, "key"),
    "session id": (lambda store, n: store.sessions.put("😀" * n), 255, "session_id"),
    "entry id": (lambda store, n: store.knowledge.put("s", "", id="😀" * n), 255, "id"),
    "stream name": (lambda store, n: store.streams.create("😀" * n), 255, "name"),
    "toolset": (lambda store, n: store.tools.put("😀" * n, []), 255, "toolset"),
    "tool name": (lambda store, n: store.tools.put("tools", [{"name": "😀" * n}]), 255, "name"),
    "question id": (lambda store, n: store.elicitation.set_pending("s", "Go?", id="😀" * n), 255, "id"),
    "subject": (lambda store, n: store.as_subject(new_id().ljust(n, "😀")).sessions.put("s"), 255, "subject"),
    "filter conditions": (
        lambda store, n: store.threads.list_threads({str(key): 1 for key in range(n)}),
        100,
        "filter",
    ),
}
