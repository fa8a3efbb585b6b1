from tests.support.routes import SECRET, RouteCase

_PATH = "/stream/{name}"


def _seed(store, ids):
    store.streams.create(ids["name"])
    store.streams.append(ids["name"], [SECRET])


def _snapshot(store, ids):
    return store.streams.read(ids["name"])


CASES = [
    RouteCase("PUT", _PATH, ("write",), _seed, _snapshot, {"text": "New"}),
    RouteCase("POST", _PATH, ("write",), _seed, _snapshot, {"text": "More"}),
    RouteCase("GET", _PATH, ("read",), _seed, _snapshot),
    RouteCase("HEAD", _PATH, ("read",), _seed, _snapshot),
    RouteCase("DELETE", _PATH, ("write",), _seed, _snapshot),
]
