"""A question that is put to another subject than its owner."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import vendostore
from tests.elicitation.examples import ACCEPT, CANCEL, DECLINE, open_socket, park
from tests.operations.subjects import exported
from tests.support.servers import make_key, run_command
from tests.support.waiting import race
from vendostore.contract.errors import AlreadyExists, AlreadyResolved, Forbidden, Invalid, NotFound


@pytest.fixture
def boss(subject):
    return f"boss-of-{subject}"


@pytest.fixture
def theirs(store, boss):
    return store.as_subject(boss).elicitation


def test_the_approver_finds_it_and_answers_and_the_owner_runs_it(questions, theirs, subject, boss):
    parked = park(questions, approver=boss, thread_id="t", context="Third refund this week")
    assert (parked.approver, parked.thread_id, parked.context) == (boss, "t", "Third refund this week")

    assert theirs.list(assigned=True).items == questions.list().items == [theirs.get("c1", owner=subject)]
    assert theirs.list().items == questions.list(assigned=True).items == []
    assert theirs.get("c1") is None
    assert theirs.get_pending_fallback("c1", owner=subject) == parked
    assert theirs.publish_result("c1", None, ACCEPT, owner=subject).subject == subject

    assert questions.resume("c1", lambda tool_input, _: tool_input).result == {"order": 7}
    assert theirs.get("c1", owner=subject).run_status == "succeeded"
    assert theirs.list(assigned=True, status="pending").items == []
    with pytest.raises(NotFound):
        theirs.get_fallback_result("c1")


@pytest.mark.parametrize("result", [ACCEPT, DECLINE])
def test_the_owner_can_only_cancel(questions, theirs, subject, boss, result):
    park(questions, approver=boss)
    for owner in None, subject:
        with pytest.raises(Forbidden, match="approver"):
            questions.publish_result("c1", None, result, owner=owner)
    assert questions.publish_result("c1", None, CANCEL).status == "cancel"
    with pytest.raises(AlreadyResolved):
        theirs.publish_result("c1", None, result, owner=subject)


def test_asking_again_cannot_change_who_answers_or_what_they_read(questions, boss):
    given = {"approver": boss, "thread_id": "t", "context": "Careful", "input_schema": {}}
    first = park(questions, **given)
    assert park(questions, **given) == first
    for name in given:
        with pytest.raises(AlreadyExists):
            park(questions, **{**given, name: None})


def test_two_owners_ids_do_not_meet_in_one_inbox(store, stranger, theirs, subject, boss):
    for owner in store, stranger:
        park(owner.elicitation, approver=boss)
    park(theirs)
    theirs.publish_result("c1", None, DECLINE, owner=subject)

    first = theirs.list(assigned=True, limit=1)
    both = first.items + theirs.list(assigned=True, cursor=first.next_cursor).items
    assert [(each.subject, each.status) for each in both] == [
        (subject, "decline"),
        (f"not-{subject}", "pending"),
    ]
    assert theirs.get("c1").status == "pending"


def test_an_approver_can_wait_and_hears_of_a_cancel(questions, theirs, subject, boss):
    park(questions, approver=boss)
    assert theirs.wait_result("c1", 0.05, owner=subject).status == "pending"
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(theirs.wait_result, "c1", 30, owner=subject)
        questions.delete_pending_fallback("c1")
        assert waiting.result().status == "cancel"
    with pytest.raises(NotFound):
        theirs.wait_result("never asked", owner=subject)


def test_of_a_cancel_and_an_accept_at_once_one_wins(local, subject, boss):
    theirs = local.as_subject(boss).elicitation
    for id in map(str, range(10)):
        park(local.elicitation, id, approver=boss)
        ends = race(
            lambda id=id: local.elicitation.publish_result(id, None, CANCEL),
            lambda id=id: theirs.publish_result(id, None, ACCEPT, owner=subject),
        )
        assert sorted(type(each).__name__ for each in ends) == ["AlreadyResolved", "Question"]


def test_the_data_stays_the_owners(local, subject, boss):
    approver = local.as_subject(boss)
    park(local.elicitation, approver=boss, context="private context")
    approver.elicitation.publish_result("c1", None, {**DECLINE, "reason": "private reason"}, owner=subject)

    assert b"private context" in exported(subject) and b"private reason" in exported(subject)
    assert b"private" not in exported(boss)
    approver.erase()
    assert local.elicitation.get("c1").reason == "private reason"
    local.erase()
    assert approver.elicitation.list(assigned=True).items == []


def test_a_subjects_key_and_its_tokens_name_only_the_approvers_given(server, local, subject, boss):
    made = run_command("create_key", subject, "--subject", subject, "--may-ask", boss, "--may-ask", "a, b")
    with vendostore.connect(server.url, made.stdout.strip()) as keyed:
        token = keyed.mint_token(["read", "write"]).token
    for number, secret in enumerate([made.stdout.strip(), token]):
        with vendostore.connect(server.url, secret) as client:
            for allowed in boss, "a, b", subject:
                assert client.elicitation.set_pending("s", "Yes?", approver=allowed).approver == allowed
            for other in "a", boss.upper():
                with pytest.raises(Forbidden, match="--may-ask"):
                    park(client.elicitation, f"c{number}", approver=other)
    assert local.elicitation.get("c0") is None
    assert "service key" in run_command("create_key", "x", "--service", "--may-ask", boss).stderr


def test_a_service_keys_token_is_no_service_key(server, remote, boss):
    with (
        vendostore.connect(server.url, remote.mint_token(["write"]).token) as browser,
        pytest.raises(Forbidden),
    ):
        park(browser.elicitation, approver=boss)


def test_only_trusted_callers_say_which_person_answered(server, store, theirs, subject, boss):
    park(store.elicitation, approver=boss)
    result = {**ACCEPT, "person": "slack:U042"}
    with vendostore.connect(server.url, make_key(boss)) as keyed, pytest.raises(Forbidden, match="person"):
        keyed.elicitation.publish_result("c1", None, result, owner=subject)
    answered = theirs.publish_result("c1", None, result, owner=subject)
    assert answered.person == "slack:U042" and answered.answered_by.startswith(("local", "key:"))


def test_the_socket_shows_a_question_to_whoever_can_answer_it(server, local, subject, boss):
    with open_socket(server, make_key(boss)) as theirs, open_socket(server, make_key(subject)) as own:
        for socket in theirs, own:
            socket.subscribe("inbox")
            assert socket.next()["pending"] == []
        park(local.elicitation, approver=boss)
        assert [each["subject"] for each in theirs.next()["pending"]] == [subject]
        local.elicitation.set_pending("s1", "Mine?", id="mine")
        assert [each["id"] for each in own.next()["pending"]] == ["mine"]
        local.erase()
        assert theirs.next()["pending"] == []


def test_questions_that_are_not_exclusive_stand_side_by_side(questions):
    holder = questions.set_pending("s1", "First?")
    beside = [questions.set_pending("s1", "Also?", exclusive=False, replace=False) for _ in range(2)]
    assert questions.get_pending("s1") == holder
    questions.set_pending("s1", "Instead?")
    assert [questions.get(each.id).status for each in (holder, *beside)] == ["cancel", "pending", "pending"]


@pytest.mark.parametrize(
    "given",
    [{"approver": " "}, {"approver": 7}, {"thread_id": "a/b"}, {"context": {}}, {"context": "x" * 70_000}],
    ids=lambda given: json.dumps(given)[:30],
)
def test_bad_input_is_refused_by_name(questions, given):
    with pytest.raises(Invalid, match=next(iter(given))):
        park(questions, **given)
