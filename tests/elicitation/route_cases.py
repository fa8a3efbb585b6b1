from functools import partial

from tests.support.routes import SECRET, RouteCase

SEES = ("read|answer",)
WRITES = ("write",)


def asked(store, ids):
    store.elicitation.set_pending(ids["session_id"], SECRET, id=ids["id"])


def parked(store, ids):
    store.elicitation.set_pending_fallback(ids["id"], ids["session_id"], "refund", SECRET, SECRET)


def accepted(store, ids):
    parked(store, ids)
    store.elicitation.publish_result(ids["id"], None, {"status": "accept", "content": SECRET})


def finished(store, ids):
    accepted(store, ids)
    store.elicitation.publish_fallback_result(ids["id"], success=True, result=SECRET)


def snapshot(store, ids):
    # A claim and an outcome each raise the revision.
    return store.elicitation.list(), store.elicitation.get_pending_fallback(ids["id"])


def same_call(ids):
    return {"session_id": ids["session_id"], "tool_name": "refund", "tool_input": 1, "message": "Refund?"}


def parked_alike(store, ids):
    store.elicitation.set_pending(ids["session_id"], SECRET)
    store.elicitation.set_pending_fallback(ids["id"], **same_call(ids))


case = partial(RouteCase, snapshot=snapshot)

CASES = [
    case("POST", "/sessions/{session_id}/elicitations", WRITES, asked, body={"message": "Go on?"}),
    case("GET", "/sessions/{session_id}/pending", SEES, asked),
    case("DELETE", "/sessions/{session_id}/pending", ("write|answer",), asked),
    case("GET", "/elicitations", SEES, asked),
    case("GET", "/elicitations/{id}", SEES, accepted, query={"wait": 0.05}),
    case("POST", "/elicitations/{id}/result", ("answer",), asked, body={"status": "accept"}),
    case("DELETE", "/elicitations/{id}/result", WRITES, accepted),
    case("PUT", "/elicitations/{id}/fallback", WRITES, parked_alike, body=same_call),
    case("GET", "/elicitations/{id}/fallback", SEES, parked),
    case("DELETE", "/elicitations/{id}/fallback", WRITES, parked),
    case("POST", "/elicitations/{id}/claim", WRITES, accepted, body={}),
    case("POST", "/elicitations/{id}/execution", WRITES, accepted, body={"success": True}),
    case("GET", "/elicitations/{id}/execution", ("read",), finished, query={"wait": 0.05}),
]
