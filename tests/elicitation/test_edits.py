"""Answers with a reason, or with a changed input."""

import pytest

from elicitation.models import Question
from tests.elicitation.examples import ACCEPT, AWKWARD, CANCEL, DECLINE, form, park
from vendostore.contract.elicitation import Execution
from vendostore.contract.errors import AlreadyResolved, Invalid, NotFound
from vendostore.contract.questions import NO_CONTENT

SCHEMA = form(amount={"type": "integer", "maximum": 50})
ASKED = {"amount": 40}


def edit(tool_input):
    return {**ACCEPT, "tool_input": tool_input}


def test_the_edit_is_what_runs_and_both_inputs_are_kept(questions):
    changed = {"amount": 10, **AWKWARD}
    park(questions, tool_input=ASKED, input_schema=SCHEMA)
    assert questions.publish_result("c1", None, edit(changed)).edited

    for call in questions.get_pending_fallback("c1"), park(questions, tool_input=ASKED, input_schema=SCHEMA):
        assert (call.tool_input, call.original_input, call.edited) == (changed, ASKED, True)
    assert questions.resume("c1", lambda tool_input, _: tool_input).result == changed


@pytest.mark.parametrize("input_schema", [SCHEMA, None])
def test_an_input_that_comes_back_unchanged_is_no_edit(questions, input_schema):
    park(questions, tool_input={"amount": 99}, input_schema=input_schema)
    assert not questions.publish_result("c1", None, edit({"amount": 99})).edited
    assert questions.get_pending_fallback("c1").original_input is None


@pytest.mark.parametrize(
    ("options", "result", "field"),
    [
        ({"input_schema": SCHEMA}, edit({"amount": 51}), "tool_input.amount"),
        ({"input_schema": SCHEMA}, edit({}), "tool_input.amount"),
        ({}, edit({"amount": 10}), "tool_input"),
        ({"input_schema": SCHEMA}, {**DECLINE, "tool_input": {"amount": 10}}, "tool_input"),
        ({"requested_schema": NO_CONTENT}, {**ACCEPT, "content": {"amount": 10}}, "content"),
        ({"requested_schema": NO_CONTENT}, {**DECLINE, "content": {"why": "Too much"}}, "content"),
        ({}, {**DECLINE, "reason": ["Too much"]}, "reason"),
        ({}, {**DECLINE, "reason": "x" * 70_000}, "reason"),
    ],
    ids=range(8),
)
def test_an_answer_that_is_wrong_or_would_be_ignored_is_refused(questions, options, result, field):
    park(questions, tool_input=ASKED, **options)
    with pytest.raises(Invalid, match=field):
        questions.publish_result("c1", None, result)
    assert questions.get("c1").status == "pending"


def test_a_plain_question_has_no_input_to_change(questions):
    with pytest.raises(Invalid, match="tool_input"):
        questions.publish_result(questions.set_pending("s1", "Go on?").id, None, edit({}))


def test_a_schema_that_cannot_be_enforced_is_refused_by_name(questions):
    with pytest.raises(Invalid, match="input_schema"):
        park(questions, input_schema={"$ref": "#/nowhere"})


def test_only_the_very_same_answer_can_be_repeated(questions):
    winner = {**edit({"amount": 10}), "reason": "Half was used"}
    park(questions, tool_input=ASKED, input_schema=SCHEMA)
    assert questions.publish_result("c1", None, winner) == questions.publish_result("c1", None, winner)
    for change in (
        {"tool_input": None},
        {"tool_input": ASKED},
        {"tool_input": {"amount": 5}},
        {"reason": None},
    ):
        with pytest.raises(AlreadyResolved):
            questions.publish_result("c1", None, {**winner, **change})


@pytest.mark.parametrize("result", [DECLINE, CANCEL])
def test_whoever_resumes_a_refused_call_hears_the_reason(questions, result):
    park(questions)
    assert (
        questions.publish_result("c1", None, {**result, "reason": "Too late \ud83d"}).reason
        == "Too late \ud83d"
    )
    refusal = Execution(success=False, error=result["status"], reason="Too late \ud83d")
    assert questions.resume("c1", pytest.fail) == refusal


def test_a_wiped_edit_never_lets_the_original_run(questions):
    park(questions, tool_input=ASKED, input_schema=SCHEMA)
    questions.publish_result("c1", None, edit({"amount": 10}))
    questions.delete_resolved_result("c1")
    assert questions.get_pending_fallback("c1") is None
    with pytest.raises(NotFound):
        questions.resume("c1", pytest.fail)


def test_context_reason_and_edit_are_encrypted(local, subject):
    park(local.elicitation, input_schema={"title": "private"}, context="private")
    local.elicitation.publish_result("c1", None, {**edit("private"), "reason": "private"})
    assert "private" not in str(Question.objects.filter(subject=subject).values().get())
