from functools import partial

from tests.support.routes import SECRET, RouteCase


def seed(store, ids):
    store.threads.upsert_many(ids["thread_id"], [{"id": ids["message_id"], "text": SECRET}], title=SECRET)


def snapshot(store, ids):
    return store.threads.list_threads(), store.threads.list(ids["thread_id"])


def message(ids):
    return {"id": ids["message_id"], "text": "edited"}


def compaction(ids):
    return {"replacing": [{"id": ids["message_id"], "revision": 1}], "messages": [{}]}


def held(store, ids):
    ids["lease"] = store.runs.pause(ids["thread_id"], "test", SECRET).lease


def ready(store, ids):
    held(store, ids)
    store.runs.release(ids["thread_id"], ids["lease"])


def runs(store, ids):
    return store.runs.get(ids["thread_id"]), store.runs.list_ready()


def leased(ids):
    return {"lease": ids["lease"]}


case = partial(RouteCase, seed=seed, snapshot=snapshot)
THREAD = "/threads/{thread_id}"
MESSAGES = f"{THREAD}/messages"
RUN = f"{THREAD}/run"

CASES = [
    case("GET", "/threads", ("read",)),
    case("POST", "/threads", ("write",), body={"title": "new"}),
    case("GET", THREAD, ("read",)),
    case("PATCH", THREAD, ("read", "write"), body={"title": "new"}),
    case("DELETE", THREAD, ("write",)),
    case("POST", f"{THREAD}/fork", ("read", "write")),
    case("POST", f"{THREAD}/pop", ("read", "write")),
    case("POST", f"{THREAD}/compact", ("write",), body=compaction),
    case("GET", f"{THREAD}/changes", ("read",), query={"wait": 0.05}),
    case("GET", MESSAGES, ("read",)),
    case("PUT", MESSAGES, ("write",), body=lambda ids: {"messages": [message(ids)]}),
    case("POST", MESSAGES, ("write",), body={"messages": [{}]}),
    case("DELETE", MESSAGES, ("write",)),
    case("PUT", MESSAGES + "/{message_id}", ("write",), body=lambda ids: {"message": message(ids), "seq": 0}),
    case("DELETE", MESSAGES + "/{message_id}", ("write",)),
    case("PUT", RUN, ("write",), body={"kind": "test", "state": 1, "messages": [{}]}),
    RouteCase("GET", RUN, ("read",), held, runs),
    RouteCase("GET", "/runs/ready", ("read",), ready, runs),
    RouteCase("POST", f"{RUN}/claim", ("write",), ready, runs, body={}),
    RouteCase("POST", f"{RUN}/release", ("write",), held, runs, body=leased),
    RouteCase("POST", f"{RUN}/finish", ("write",), held, runs, body=leased),
]
