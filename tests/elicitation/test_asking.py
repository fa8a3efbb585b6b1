from datetime import UTC, datetime, timedelta

import pytest

from tests.elicitation.examples import ACCEPT, AWKWARD, DECLINE, approved, form, park
from tests.support.waiting import race, wait_until
from vendostore.contract.errors import AlreadyExists, AlreadyPending, Invalid, LimitExceeded
from vendostore.contract.questions import Question


def ids_of(page):
    return [question.id for question in page.items]


def test_a_question_is_found_by_id_and_by_session(questions, subject):
    schema = {**form(ok={"type": "boolean"}), "examples": [AWKWARD]}
    asked = questions.set_pending("s1", " a\u0000b\ud83d ", schema)

    assert asked == questions.get(asked.id) == questions.get(asked.id, "s1") == questions.get_pending("s1")
    assert (asked.subject, asked.status, asked.revision, asked.mode) == (subject, "pending", 1, "form")
    assert (asked.message, repr(asked.requested_schema)) == (" a\u0000b\ud83d ", repr(schema))
    assert asked.expires_at - asked.created_at == timedelta(seconds=300)
    assert questions.get(asked.id, "s2") is None
    assert questions.get_resolved_result(asked.id) is None


def test_two_subjects_can_use_the_same_ids(questions, stranger):
    questions.set_pending("s1", "Mine?", id="q1")
    assert stranger.elicitation.get("q1") is None
    stranger.elicitation.set_pending("s1", "Theirs?", id="q1")
    stranger.elicitation.publish_result("q1", None, ACCEPT)
    assert questions.get_pending("s1").message == "Mine?"


def test_a_new_question_cancels_the_pending_one_unless_told_not_to(questions):
    questions.set_pending("s1", "First?", id="q1")
    with pytest.raises(AlreadyPending):
        questions.set_pending("s1", "Second?", id="q2", replace=False)
    assert questions.get_pending("s1").id == "q1"

    questions.set_pending("s1", "Second?", id="q2")
    assert (questions.get("q1").status, questions.get_pending("s1").id) == ("cancel", "q2")
    questions.delete_pending("s1")
    questions.delete_pending("s1")
    assert (questions.get("q2").status, questions.get_pending("s1")) == ("cancel", None)


@pytest.mark.parametrize("replace", [True, False])
def test_an_expired_question_frees_the_slot_and_stays_expired(questions, replace):
    questions.set_pending("s1", "First?", id="q1", ttl_seconds=0.000001)
    questions.set_pending("s1", "Second?", replace=replace)
    expired = questions.get("q1")
    assert (expired.status, expired.resolved_at, expired.answered_by) == ("expired", expired.expires_at, None)


def test_racing_askers_leave_one_pending_question(questions):
    asked = race(*[lambda: questions.set_pending("s1", "Go on?")] * 8)
    assert all(isinstance(each, Question) for each in asked)
    assert sorted(each.status for each in questions.list().items) == ["cancel"] * 7 + ["pending"]

    polite = race(*[lambda: questions.set_pending("s2", "Go on?", replace=False)] * 8)
    assert sorted(type(each).__name__ for each in polite) == ["AlreadyPending"] * 7 + ["Question"]


def test_the_same_id_and_question_returns_the_stored_one(questions):
    first, *others = race(*[lambda: questions.set_pending("s1", "Go on?", id="q1")] * 6)
    assert others == [first] * 5
    answered = questions.publish_result("q1", None, ACCEPT)
    later = questions.set_pending("s1", "Later?")

    assert questions.set_pending("s1", "Go on?", id="q1") == answered
    assert questions.get_pending("s1") == later
    for session_id, message in (("s1", "Other?"), ("s2", "Go on?")):
        with pytest.raises(AlreadyExists):
            questions.set_pending(session_id, message, id="q1")


def test_a_lifetime_can_be_an_absolute_time(questions):
    moment = datetime.now(UTC) + timedelta(days=29)
    assert questions.set_pending("s1", "Go on?", expires_at=moment).expires_at == moment


def test_a_url_question_keeps_its_link(questions):
    asked = questions.set_pending("s1", "Sign in", mode="url", url="https://example.com/a?b=c#d")
    assert (asked.mode, questions.get(asked.id).url) == ("url", "https://example.com/a?b=c#d")


def test_bad_input_is_refused_by_field_and_writes_nothing(store, questions):
    now = datetime.now(UTC)
    links = ["javascript:alert(1)", "data:text/html,x", "//example.com", "https://", " https://example.com"]
    links += [
        "https://a.example\\@b.example",
        "https://a.example@b.example",
        "http://[",
        "http://a:x",
        None,
        5,
    ]
    for field, options in [
        *(("url", {"mode": "url", "url": link}) for link in links),
        ("url", {"url": "https://example.com"}),
        ("requested_schema", {"mode": "url", "url": "https://example.com", "requested_schema": {}}),
        ("requested_schema", {"requested_schema": {"maximum": float("nan")}}),
        ("requested_schema.$ref", {"requested_schema": {"$ref": "#/missing"}}),
        ("mode", {"mode": "voice"}),
        ("message", {"message": " "}),
        ("message", {"message": 5}),
        ("id", {"id": "a/b"}),
        ("id", {"id": ""}),
        ("session_id", {"session_id": "a\x00"}),
        ("replace", {"replace": "no"}),
        ("ttl_seconds", {"ttl_seconds": 0}),
        ("expires_at", {"expires_at": now - timedelta(seconds=1)}),
        ("expires_at", {"expires_at": "tomorrow"}),
        ("expires_at", {"expires_at": "2999-01-01T00:00:00"}),
        ("expires_at", {"expires_at": "0001-01-01T00:00:00+23:00"}),
        ("expires_at", {"expires_at": now + timedelta(hours=1), "ttl_seconds": 5}),
    ]:
        with pytest.raises(Invalid) as refusal:
            questions.set_pending(**{"session_id": "s1", "message": "Go on?", **options})
        assert refusal.value.details["field"] == field, options
    assert store.sessions.list().items == []


def test_each_limit_is_named(questions):
    for limit, options in [
        ("max_question_seconds", {"ttl_seconds": 31 * 86400}),
        ("max_question_seconds", {"expires_at": datetime.now(UTC) + timedelta(days=31)}),
        ("max_question_bytes", {"message": "x" * 65536}),
        ("max_schema_bytes", {"requested_schema": {"title": "x" * 65536}}),
    ]:
        with pytest.raises(LimitExceeded) as refusal:
            questions.set_pending(**{"session_id": "s1", "message": "Go on?", **options})
        assert refusal.value.details["limit"] == limit


def test_lists_filter_and_page_in_both_directions(questions):
    questions.set_pending("s2", "Late?", id="late", ttl_seconds=0.000001)
    questions.set_pending("s1", "No?", id="declined")
    questions.publish_result("declined", None, DECLINE)
    questions.set_pending("s1", "Open?", id="open")
    park(questions, "parked")
    approved(questions, "approved")

    assert ids_of(questions.list(status="pending")) == ["open", "parked"]
    assert ids_of(questions.list(status="expired")) == ids_of(questions.list(session_id="s2")) == ["late"]
    assert ids_of(questions.list(status="closed", newest_first=True)) == ["approved", "declined", "late"]
    assert [each.tool_name for each in questions.list(resumable=True).items] == ["refund"]
    for step in (1, -1):
        pages = [questions.list(limit=2, newest_first=step < 0)]
        while cursor := pages[-1].next_cursor:
            pages.append(questions.list(limit=2, newest_first=step < 0, cursor=cursor))
        order = ["late", "declined", "open", "parked", "approved"][::step]
        assert list(map(ids_of, pages)) == [order[:2], order[2:4], order[4:]]
    with pytest.raises(Invalid, match="status"):
        questions.list(status="open")


def test_a_page_ends_early_at_the_byte_limit(local, configure):
    configure(MAX_PAGE_BYTES=1500)
    for id in "abc":
        local.elicitation.set_pending(id, "x" * 1000, id=id)
    first = local.elicitation.list()
    assert (ids_of(first), ids_of(local.elicitation.list(cursor=first.next_cursor))) == (["a", "b"], ["c"])


def test_questions_expire_with_their_session(store, questions):
    questions.set_pending("s1", "Go on?", id="q1")
    store.sessions.put("s1", ttl_seconds=0.01)
    wait_until(lambda: questions.get("q1") is None)
    assert (questions.get_pending("s1"), questions.list().items) == (None, [])
    assert questions.set_pending("s1", "Afresh?", replace=False).status == "pending"
