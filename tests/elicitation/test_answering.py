import pytest

from tests.elicitation.examples import ACCEPT, AWKWARD, CANCEL, DECLINE, accept, form
from tests.support.waiting import race
from vendostore.contract.errors import AlreadyResolved, Invalid, LimitExceeded, NotFound

LABELLED = [{"const": "eco", "title": "Economy"}, {"const": "exp", "title": "Express"}]
ENUM_SHAPES = {
    "single": ({"type": "string", "enum": ["eco", "exp"]}, "eco", "Economy"),
    "single, titled": ({"type": "string", "oneOf": LABELLED}, "eco", "Economy"),
    "single, with enumNames": (
        {"type": "string", "enum": ["eco", "exp"], "enumNames": ["Economy", "Express"]},
        "eco",
        "Economy",
    ),
    "multiple": (
        {"type": "array", "minItems": 1, "items": {"type": "string", "enum": ["eco", "exp"]}},
        ["eco", "exp"],
        ["Economy"],
    ),
    "multiple, titled": (
        {"type": "array", "maxItems": 2, "items": {"anyOf": LABELLED}},
        ["exp"],
        ["Express"],
    ),
    "integer": ({"type": "integer"}, 1, True),
}


def test_an_answer_comes_back_exactly_and_frees_the_session(questions):
    questions.set_pending("s1", "Go on?", id="q1")
    answered = questions.publish_result("q1", "s1", accept(AWKWARD))

    assert answered == questions.get("q1") == questions.get_resolved_result("q1")
    assert repr(questions.get("q1").content) == repr(AWKWARD)
    assert (answered.status, answered.revision) == ("accept", 2)
    assert answered.answered_by
    assert answered.created_at < answered.resolved_at < answered.expires_at
    assert questions.get_pending("s1") is None


def test_repeating_the_winning_answer_succeeds_and_another_conflicts(questions):
    questions.set_pending("s1", "Go on?", id="q1")
    first = questions.set_resolved_result("q1", None, accept({"a": 1, "b": 2}))
    assert questions.publish_result("q1", None, accept({"b": 2, "a": 1})) == first
    for other in (accept({"a": True, "b": 2}), ACCEPT, DECLINE, CANCEL):
        with pytest.raises(AlreadyResolved) as refusal:
            questions.publish_result("q1", None, other)
        assert refusal.value.details["status"] == "accept"


def test_one_of_racing_answers_wins(questions):
    questions.set_pending("s1", "Which?", id="q1")
    results = race(*[lambda n=n: questions.publish_result("q1", None, accept(n)) for n in range(8)])
    assert [each for each in results if not isinstance(each, AlreadyResolved)] == [questions.get("q1")]


def test_content_is_checked_on_accept_only(questions):
    for id in ("cancelled", "accepted"):
        questions.set_pending(id, "Sure?", form(sure={"type": "boolean"}), id=id)
    assert questions.publish_result("cancelled", None, {**CANCEL, "content": None}).status == "cancel"

    for empty in ({}, None):
        with pytest.raises(Invalid, match=r"content\.sure"):
            questions.publish_result("accepted", None, accept(empty))
    assert questions.get("accepted").status == "pending"
    assert questions.publish_result("accepted", None, accept({"sure": False})).content == {"sure": False}


def test_without_a_schema_or_with_an_empty_one_no_content_is_needed(questions):
    for schema in (None, {}, form()):
        asked = questions.set_pending("s1", "Go on?", schema)
        assert questions.publish_result(asked.id, None, ACCEPT).content is None


@pytest.mark.parametrize("shape", ENUM_SHAPES)
def test_a_choice_takes_values_not_labels(questions, shape):
    field, value, wrong = ENUM_SHAPES[shape]
    questions.set_pending("s1", "How shall it ship?", form(shipping=field), id="q1")
    with pytest.raises(Invalid, match=r"content\.shipping"):
        questions.publish_result("q1", None, accept({"shipping": wrong}))
    assert questions.publish_result("q1", None, accept({"shipping": value})).status == "accept"


def test_a_late_answer_is_refused(questions):
    questions.set_pending("s1", "Go on?", id="q1", ttl_seconds=0.000001)
    with pytest.raises(AlreadyResolved) as refusal:
        questions.publish_result("q1", None, ACCEPT)
    assert refusal.value.details["status"] == "expired"


def test_a_malformed_or_misdirected_answer_changes_nothing(questions, stranger):
    asked = questions.set_pending("s1", "Go on?", id="q1")
    for result in ({}, {"status": "expired"}, {**ACCEPT, "contents": 1}, accept(float("nan")), "accept"):
        with pytest.raises(Invalid):
            questions.publish_result("q1", None, result)
    with pytest.raises(LimitExceeded, match="MAX_ANSWER_BYTES"):
        questions.publish_result("q1", None, accept("x" * 65536))
    with pytest.raises(NotFound):
        questions.publish_result("q1", "s2", ACCEPT)
    with pytest.raises(NotFound):
        stranger.elicitation.publish_result("q1", "s1", ACCEPT)
    assert questions.get("q1") == asked


def test_deleting_an_answer_wipes_its_content_and_does_not_reopen(questions):
    questions.set_pending("s1", "Card?", id="q1")
    questions.publish_result("q1", None, accept("4242"))
    questions.delete_resolved_result("q1", "s2")
    assert questions.get("q1").content == "4242"

    questions.delete_resolved_result("q1")
    assert (questions.get("q1").status, questions.get("q1").content) == ("accept", None)
    with pytest.raises(AlreadyResolved):
        questions.publish_result("q1", None, accept("1111"))
