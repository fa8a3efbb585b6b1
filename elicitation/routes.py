from functools import partial
from typing import Any, Literal

from elicitation.store import ElicitationStore as Store
from vendostore.contract.questions import Question
from vendostore.core.http.routes import Route

route = partial(Route, Store, "elicitation")

_SESSION, _QUESTION = "sessions/<session_id>", "elicitations/<id>"
_PARKED, _OUTCOME = f"{_QUESTION}/fallback", f"{_QUESTION}/execution"
_CALL = {"id": "example-call"}
_REFUND = {"session_id": "example-session", "tool_name": "refund", "tool_input": {"order": 1042}}


def _answer(
    store: Store,
    id: str,
    status: Literal["accept", "decline", "cancel"],
    content: Any = None,
    session_id: str | None = None,
    reason: str | None = None,
    tool_input: Any = None,
    person: str | None = None,
    owner: str | None = None,
) -> Question:
    """Over REST the result's fields stand in the body itself."""
    result = {
        "status": status,
        "content": content,
        "reason": reason,
        "tool_input": tool_input,
        "person": person,
    }
    return store.publish_result(id, session_id, result, owner=owner)


routes = [
    route(
        "POST",
        f"{_SESSION}/elicitations",
        Store.set_pending,
        {"message": "Ship it today?", "replace": False},
        status=201,
        repeatable="with id",
    ),
    route("GET", f"{_SESSION}/pending", Store.get_pending, noun="pending question"),
    route("DELETE", f"{_SESSION}/pending", Store.delete_pending),
    route("GET", "elicitations", Store.list),
    route(
        "PUT",
        _PARKED,
        Store.set_pending_fallback,
        {**_CALL, **_REFUND, "message": "Refund?"},
        repeatable=True,
    ),
    route("GET", _PARKED, Store.get_pending_fallback, _CALL),
    route("DELETE", _PARKED, Store.delete_pending_fallback, _CALL),
    route("GET", _QUESTION, Store.require, _CALL, like=Store.get, waits="wait_result"),
    route(
        "POST",
        f"{_QUESTION}/result",
        _answer,
        {**_CALL, "status": "accept"},
        like=Store.publish_result,
        in_query=("owner",),
        repeatable=True,
    ),
    route("DELETE", f"{_QUESTION}/result", Store.delete_resolved_result, _CALL),
    route("POST", f"{_QUESTION}/claim", Store.claim, _CALL, repeatable="with lease"),
    route(
        "POST",
        _OUTCOME,
        Store.publish_fallback_result,
        {**_CALL, "success": True},
        under="execution",
        repeatable=True,
    ),
    route("GET", _OUTCOME, Store.get_fallback_result, _CALL, under="execution", waits="wait_end"),
]
