from functools import partial

from tests.support.routes import SECRET, RouteCase


def seed(store, ids):
    store.sessions.put(ids["session_id"])
    store.sessions.put(SECRET)
    store.threads.create(ids["thread_id"], title=SECRET)


def snapshot(store, ids):
    return store.sessions.list(), store.threads.get(ids["thread_id"])


case = partial(RouteCase, seed=seed, snapshot=snapshot)

CASES = [
    case("GET", "/subject", ("read|write|answer",)),
    case("DELETE", "/subject", ("write",)),
    case("POST", "/tokens", ("answer",), body={"scopes": ["answer"]}),
    case("GET", "/sessions", ("read",)),
    case("GET", "/sessions/{session_id}", ("read",)),
    case("PUT", "/sessions/{session_id}", ("write",), body={"ttl_seconds": 60}),
    case("DELETE", "/sessions/{session_id}", ("write",)),
]
