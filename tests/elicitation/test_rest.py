import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from django.db import connection
from django.test import Client

from tests.elicitation.examples import ACCEPT, AWKWARD, CANCEL, DECLINE, accept, approved, park
from tests.support.servers import api_client, bearer, make_key
from tests.support.waiting import wait_until
from vendostore.core.waiting.hub import hub


def error_of(reply):
    return reply.status_code, reply.json()["error"]["code"]


def test_an_agent_cannot_approve_its_own_request(server, api, local, subject):
    with api_client(server, subject, ("read", "write")) as agent:
        call = {"session_id": "s1", "tool_name": "refund", "tool_input": None, "message": "Refund?"}
        assert agent.put("/elicitations/c1/fallback", json=call).status_code == 200
        for answer in (ACCEPT, DECLINE):
            assert error_of(agent.post("/elicitations/c1/result", json=answer)) == (403, "forbidden")
        assert error_of(agent.post("/tokens", json={"scopes": ["answer"]})) == (403, "forbidden")
        assert error_of(agent.post("/elicitations/c1/claim")) == (409, "already_pending")
        assert error_of(agent.post("/elicitations/c1/execution", json={"success": True}))[0] == 409
        assert agent.post("/elicitations/c1/result", json=CANCEL).json()["status"] == "cancel"


def test_a_token_with_only_answer_reads_and_answers(api, local):
    park(local.elicitation)
    token = bearer(api.post("/tokens", json={"scopes": ["answer"]}).json()["token"])
    assert api.get("/elicitations/c1/fallback", headers=token).json()["tool_input"] == {"order": 7}
    answered = api.post("/elicitations/c1/result", content=json.dumps(accept(AWKWARD)), headers=token).json()
    assert (repr(answered["content"]), answered["answered_by"][:6]) == (repr(AWKWARD), "token:")
    assert api.post("/elicitations/c1/claim", headers=token).status_code == 403


def test_only_a_service_key_lists_across_subjects(api, local, subject):
    subjects = {subject, f"other-{subject}"}
    for each in subjects:
        approved(local.as_subject(each).elicitation)
    service = bearer(make_key(None))
    named = {**service, "Vendostore-Subject": quote(subject)}
    token = bearer(api.post("/tokens", json={"scopes": ["read"]}, headers=named).json()["token"])

    def listed(headers, **query):
        reply = api.get(
            "/elicitations", params={"resumable": True, "newest_first": True, **query}, headers=headers
        )
        return {each["subject"] for each in reply.json()["items"]} if reply.is_success else reply.status_code

    assert listed(service) >= subjects <= listed(named, all_subjects=True)
    assert listed(named) == listed({}) == {subject}
    assert listed({}, all_subjects=True) == listed(token, all_subjects=True) == 403
    assert listed(named, all_subjects="maybe") == 400


@pytest.mark.parametrize("route", ["/elicitations/q1", "/elicitations/q1/execution/"])
def test_a_bad_long_poll_is_refused_at_once(api, route):
    for query in (
        "wait=soon",
        "wait=-1",
        "wait=nan",
        "wait=1e999",
        "wait=60&wait=60",
        "wait=60&wiat=1",
        "&" * 2000,
    ):
        assert error_of(api.get(f"{route}?{query}", timeout=20)) == (400, "invalid"), query
    assert error_of(api.get(f"{route}?wait=61")) == (400, "limit_exceeded")
    assert api.get(f"{route}?wait=60", headers=bearer("vsk_wrong"), timeout=20).status_code == 401


def test_a_long_poll_that_times_out_reports_what_stands(api, local):
    park(local.elicitation)
    assert api.get("/elicitations/c1?wait=0.05").json()["status"] == "pending"
    assert api.get("/elicitations/c1/execution?wait=0.05").json() == {"execution": None}
    assert api.get("/elicitations/c1?wait=0.05&session_id=s2").json()["error"]["details"] == {}

    local.sessions.delete("s1")
    for route in ("/elicitations/c1", "/elicitations/c1/execution"):
        assert api.get(f"{route}?wait=60", timeout=20).json()["error"]["details"] == {"deleted": True}


def test_without_the_wrapper_the_view_waits_and_gives_its_connection_back(local, subject):
    park(local.elicitation)
    browser = Client(headers={"Host": "localhost", **bearer(make_key(subject))})

    def idle():
        pool = connection.pool.get_stats()
        return hub._listeners and pool["pool_available"] == pool["pool_size"]

    with ThreadPoolExecutor() as background:
        reply = background.submit(lambda: (browser.get("/v1/elicitations/c1?wait=60"), connection.close()))
        wait_until(idle)
        local.elicitation.publish_result("c1", None, ACCEPT)
        assert reply.result()[0].json()["status"] == "accept"
