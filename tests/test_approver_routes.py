"""The route matrix for a question that has an approver: its owner, that approver, and a stranger."""

import uuid
from collections import defaultdict

import pytest

from tests.elicitation.route_cases import CASES, snapshot
from tests.support.routes import SECRET
from tests.support.servers import api_client
from tests.test_routes import CASES as EVERY_CASE
from tests.test_routes import send

# What an approver can do, by naming the owner.
THEIRS = {"GET /elicitations/{id}", "GET /elicitations/{id}/fallback", "POST /elicitations/{id}/result"}


@pytest.fixture
def ids():
    return defaultdict(lambda: uuid.uuid4().hex)


@pytest.fixture
def boss(subject):
    return f"boss-of-{subject}"


def put_to(approver, store, ids):
    store.elicitation.set_pending_fallback(
        ids["id"], ids["session_id"], "refund", SECRET, SECRET, approver=approver
    )


def naming(owner, client, case, ids):
    body = case.body(ids) if callable(case.body) else case.body
    query = {**case.query, "owner": owner}
    return client.request(case.method, case.path.format_map(ids), json=body, params=query)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_an_approver_reads_and_answers_that_question_and_no_more(case, server, local, subject, boss, ids):
    put_to(boss, local, ids)
    before = snapshot(local, ids)
    with api_client(server, boss) as approver, api_client(server, boss, ["write"]) as without_the_scope:
        assert naming(subject, without_the_scope, case, ids).status_code in (400, 403)
        assert SECRET not in send(approver, case, ids).text
        assert snapshot(local, ids) == before
        reply = naming(subject, approver, case, ids)
    assert (reply.status_code, SECRET in reply.text) == ((200, True) if str(case) in THEIRS else (400, False))


@pytest.mark.parametrize("case", [case for case in CASES if str(case) in THEIRS], ids=str)
@pytest.mark.parametrize("approver", [None, "someone else"])
def test_a_stranger_who_names_the_owner_finds_nothing(case, approver, server, local, subject, boss, ids):
    with api_client(server, boss) as stranger:
        when_absent = naming(subject, stranger, case, ids)
        put_to(approver, local, ids)
        before = snapshot(local, ids)
        when_there = naming(subject, stranger, case, ids)
        assert snapshot(local, ids) == before
        local.sessions.delete(ids["session_id"])
        when_deleted = naming(subject, stranger, case, ids)
    assert {(each.status_code, each.text) for each in (when_there, when_deleted)} == {(404, when_absent.text)}


@pytest.mark.parametrize(("status", "code"), [("accept", 403), ("decline", 403), ("cancel", 200)])
def test_the_owner_can_only_cancel(status, code, api, local, boss, ids):
    put_to(boss, local, ids)
    assert api.post(f"/elicitations/{ids['id']}/result", json={"status": status}).status_code == code


def test_being_an_approver_opens_nothing_else_of_the_owners(server, local, subject, boss):
    with api_client(server, boss) as approver:
        for case in (case for case in EVERY_CASE if case.method == "GET"):
            ids = defaultdict(lambda: uuid.uuid4().hex)
            case.seed(local, ids)
            local.elicitation.set_pending(
                ids["session_id"], "Go on?", approver=boss, thread_id=ids["thread_id"], exclusive=False
            )
            assert SECRET not in send(approver, case, ids).text + naming(subject, approver, case, ids).text
