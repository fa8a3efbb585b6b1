from functools import partial

from tests.checkpoints.examples import blob, checkpoint, write
from tests.support.routes import SECRET, RouteCase


def seed(store, ids):
    save = partial(store.checkpoints.save, ids["thread_id"])
    save(blobs=[blob(SECRET)], checkpoint=checkpoint("1", run_id="run"), writes=[write("1", task_id=SECRET)])
    save(blobs=[blob("list", needs=[SECRET])], checkpoint=checkpoint("2", "1", ["list"]))


def snapshot(store, ids):
    return store.checkpoints.list(ids["thread_id"]), store.threads.list_threads()


case = partial(RouteCase, seed=seed, snapshot=snapshot)
CHECKPOINTS = "/threads/{thread_id}/checkpoints"

CASES = [
    case("PUT", CHECKPOINTS, ("write",), body={"checkpoint": checkpoint("3")}),
    case("GET", CHECKPOINTS, ("read",)),
    case("POST", f"{CHECKPOINTS}/blobs", ("read",), body={"keys": ["list"]}),
    case(
        "POST",
        f"{CHECKPOINTS}/ancestors",
        ("read",),
        body={"namespace": "", "id": "2", "channels": ["messages"]},
    ),
    case("POST", f"{CHECKPOINTS}/copy", ("read", "write"), body=lambda ids: {"new_id": ids["new_id"]}),
    case("POST", f"{CHECKPOINTS}/prune", ("write",), body={}),
    case("POST", "/checkpoints/delete-runs", ("write",), body={"run_ids": ["run"]}),
]
