from functools import partial

from threads.checkpoints.store import CheckpointStore as Checkpoints
from threads.runs import RunStore as Runs
from threads.store import ThreadStore as Threads
from vendostore.core.http.routes import Route

route = partial(Route, Threads, "threads")
run_route = partial(Route, Runs, "runs")
checkpoint_route = partial(Route, Checkpoints, "checkpoints")

_THREAD = "threads/<thread_id>"
_MESSAGES = f"{_THREAD}/messages"
_RUN = f"{_THREAD}/run"
_CHECKPOINTS = f"{_THREAD}/checkpoints"
_GRAPH = {"thread_id": "example-graph"}
_BLOB = {"key": "example-blob", "data": "SGVsbG8=", "needs": []}
_STEP = {
    **{
        "namespace": "example",
        "id": "1",
        "parent_id": "0",
        "run_id": "example-run",
        "channels": ["messages"],
    },
    **{"builds_on_parent": False, "data": "SGVsbG8=", "needs": ["example-blob"]},
}
_LINEAGE = {**_GRAPH, "namespace": "example", "id": "1", "channels": ["messages"]}
_PAUSED = {"thread_id": "example-paused"}
_LEASED = {**_PAUSED, "lease": "example-lease"}
_MESSAGE = {"id": "example-message", "role": "user", "content": "Hello"}
_SUMMARY = {"replacing": [{"id": "example-message", "revision": 1}], "messages": [_MESSAGE]}

routes = [
    route("PUT", _MESSAGES, Threads.upsert_many, {"messages": [_MESSAGE]}),
    route(
        "POST",
        _MESSAGES,
        Threads.append,
        {"messages": [_MESSAGE]},
        headers={"idempotency_key": "Idempotency-Key"},
    ),
    route("GET", _MESSAGES, Threads.encoded_page, like=Threads.list),
    route("DELETE", _MESSAGES, Threads.clear),
    route("PUT", f"{_MESSAGES}/<message_id>", Threads.upsert, {"message": _MESSAGE, "seq": 0}),
    route("DELETE", f"{_MESSAGES}/<message_id>", Threads.delete_message),
    route("GET", f"{_THREAD}/changes", Threads.changes, waits="wait_news"),
    route("POST", f"{_THREAD}/compact", Threads.compact, _SUMMARY),
    route("POST", f"{_THREAD}/fork", Threads.fork, status=201),
    route("POST", f"{_THREAD}/pop", Threads.pop, under="item"),
    route("GET", _THREAD, Threads.get),
    route("PATCH", _THREAD, Threads.update, {"title": "An example", "expected_revision": 1}),
    route("DELETE", _THREAD, Threads.delete),
    route("GET", "threads", Threads.list_threads),
    route(
        "POST", "threads", Threads.create, {"title": "An example"}, status=201, renamed={"thread_id": "id"}
    ),
    run_route("PUT", _RUN, Runs.pause, {**_PAUSED, "kind": "example", "state": {"step": 1}}),
    run_route("GET", _RUN, Runs.get, _PAUSED),
    run_route("POST", f"{_RUN}/release", Runs.release, _LEASED, repeatable=True),
    run_route("GET", "runs/ready", Runs.list_ready),
    run_route("POST", f"{_RUN}/claim", Runs.claim, _PAUSED, repeatable="with lease"),
    run_route("POST", f"{_RUN}/finish", Runs.finish, _LEASED),
    checkpoint_route(
        "PUT",
        _CHECKPOINTS,
        Checkpoints.save,
        {**_GRAPH, "blobs": [_BLOB], "checkpoint": _STEP},
        repeatable=True,
        under="is_behind",
    ),
    checkpoint_route("GET", _CHECKPOINTS, Checkpoints.list, _GRAPH),
    checkpoint_route(
        "POST",
        f"{_CHECKPOINTS}/blobs",
        Checkpoints.read_blobs,
        {**_GRAPH, "keys": ["example-blob"]},
        repeatable=True,
    ),
    checkpoint_route("POST", f"{_CHECKPOINTS}/ancestors", Checkpoints.ancestors, _LINEAGE, repeatable=True),
    checkpoint_route(
        "POST", f"{_CHECKPOINTS}/copy", Checkpoints.copy, {**_GRAPH, "new_id": "example-graph-copy"}
    ),
    checkpoint_route("POST", f"{_CHECKPOINTS}/prune", Checkpoints.prune, _GRAPH, repeatable=True),
    checkpoint_route(
        "POST",
        "checkpoints/delete-runs",
        Checkpoints.delete_runs,
        {"run_ids": ["example-run"]},
        repeatable=True,
    ),
]
