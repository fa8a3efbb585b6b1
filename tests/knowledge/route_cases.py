from functools import partial

from tests.support.routes import SECRET, RouteCase


def seed_session(store, ids):
    metadata = {"identity_key": "key", "tool_name": SECRET}
    store.knowledge.put(ids["session_id"], SECRET, metadata, id=ids["entry_id"], embedding=[1, 0])
    store.knowledge.put(ids["session_id"], "", metadata, id="folder:entry", ttl_seconds=600)


def read_session(store, ids):
    return store.knowledge.scan(ids["session_id"]), store.knowledge.fingerprint(ids["session_id"])


def seed_toolset(store, ids):
    store.tools.put(ids["toolset"], [{"name": ids["name"], "description": SECRET}])


def read_toolset(store, ids):
    return store.tools.get(ids["toolset"])


session = partial(RouteCase, seed=seed_session, snapshot=read_session)
toolset = partial(RouteCase, seed=seed_toolset, snapshot=read_toolset)
SESSION = "/sessions/{session_id}"
ENTRY = SESSION + "/entries/{entry_id}"
TOOLSET = "/toolsets/{toolset}"

CASES = [
    session("GET", f"{SESSION}/entries", ("read",)),
    session(
        "POST",
        f"{SESSION}/entries",
        ("write",),
        body=lambda ids: {"entries": [{"id": ids["entry_id"], "content": "new", "embedding": [0, 1]}]},
    ),
    session("DELETE", f"{SESSION}/entries", ("write",)),
    session("GET", ENTRY, ("read",)),
    session("PUT", ENTRY, ("read", "write"), body={"content": "new", "embedding": [0, 1]}),
    session("DELETE", ENTRY, ("write",)),
    session("POST", f"{SESSION}/search", ("read",), body={"embedding": [1, 0]}),
    session("POST", f"{SESSION}/refresh", ("write",), body={"ids": ["folder:entry"]}),
    session("GET", f"{SESSION}/folders", ("read",)),
    session("POST", f"{SESSION}/warm", ("read",)),
    session("GET", f"{SESSION}/artifacts", ("read",)),
    session("GET", f"{SESSION}/artifacts/latest", ("read",), query={"identity_key": "key"}),
    toolset("GET", TOOLSET, ("read",)),
    toolset("PUT", TOOLSET, ("write",), body={"tools": [{"name": "new"}]}),
    toolset("DELETE", TOOLSET, ("write",)),
    toolset("GET", TOOLSET + "/tools/{name}", ("read",)),
    toolset("POST", f"{TOOLSET}/search", ("read",), body={"query": "owner"}),
]
