"""What `tests/test_routes.py` needs to know about each route. An app lists its own in `route_cases.py`."""

from collections.abc import Callable
from dataclasses import dataclass, field

# Put this in everything that `seed` stores. No reply to a stranger may hold it.
SECRET = "for-the-owner-only"


@dataclass(frozen=True)
class RouteCase:
    """A request that succeeds for the owner, once `seed` has run."""

    method: str
    # As in the OpenAPI schema, without /v1. Each {name} is filled with a fresh id, `ids[name]`.
    path: str
    # Scopes that it is refused without: each entry is needed, and "a|b" means either.
    needs: tuple[str, ...]
    # seed(store, ids) stores what the request acts on; snapshot(store, ids) reads all of it back.
    seed: Callable
    snapshot: Callable
    # A value, or a function of ids.
    body: object = None
    query: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.method} {self.path}"
