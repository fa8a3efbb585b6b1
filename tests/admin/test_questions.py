"""Questions show how they went. Their content needs a permission."""

import queue
from datetime import timedelta

from django.utils import timezone

from elicitation.models import Question
from tests.admin.pages import AWKWARD, AWKWARD_SHOWN, first_cells, read, url_of
from vendostore.core.models import Session


def test_content_is_only_for_those_with_the_permission(staff, viewer, local, subject):
    questions = local.elicitation
    questions.set_pending_fallback(
        "q",
        "s",
        "secret_tool",
        {"a": "secret input"},
        f"secret ask {AWKWARD}",
        {"type": "object", "title": "secret schema"},
    )
    questions.publish_result("q", None, {"status": "accept", "content": {"a": "secret answer"}})
    questions.resume("q", lambda *_: "secret result")
    row = Question.objects.get(subject=subject)

    for url in url_of(row), url_of(Question), url_of(Session.objects.get(subject=subject)):
        page = read(viewer, url, subject=subject)
        assert "secret" not in page
        assert all(word in page for word in ("accepted", "succeeded", "local"))
    assert viewer.get(url_of(row, "raw", "prompt")).status_code == 404
    page = read(staff("decrypt_question"), url_of(row))
    for part in "_tool", " input", f" ask {AWKWARD_SHOWN}", " schema", " answer", " result":
        assert f"secret{part}" in page


def test_content_under_another_secret_says_so(staff, local, subject, settings):
    local.elicitation.set_pending("s", "Go on?")
    settings.SECRET_KEY = "another secret"
    page = read(staff("decrypt_question"), url_of(Question.objects.get(subject=subject)))
    assert "SECRET_KEY_FALLBACKS" in page


def test_questions_are_found_by_status_session_and_id(viewer, local, subject):
    for name in "open", "late", "refused":
        local.elicitation.set_pending(f"for {name}", "Go on?", id=name)
    local.elicitation.publish_result("refused", None, {"status": "decline"})
    past = timezone.now() - timedelta(seconds=1)
    Question.objects.filter(subject=subject, public_id="late").update(due_at=past, expires_at=past)

    def found(**query):
        return first_cells(read(viewer, url_of(Question), subject=subject, **query))

    assert found() == ["refused", "late", "open"]
    assert [found(status=each) for each in ("pending", "expired", "decline")] == [
        ["open"],
        ["late"],
        ["refused"],
    ]
    assert found(session_name="for late") == found(public_id="late") == ["late"]
    assert found(session_name="absent") == found(session_name="for open", public_id="late") == []


def test_cancelling_wakes_the_waiter_and_records_who_did_it(staff, local, subject):
    local.elicitation.set_pending("s", "Go on?", id="q")
    operator, told = staff("cancel_question"), queue.SimpleQueue()
    local.elicitation.subscribe_result("q", told.put)
    operator.post(url_of(Question.objects.get(subject=subject), "action", "cancel"))

    result = told.get(timeout=20)
    assert (result.status, result.answered_by) == ("cancel", f"user:{operator.user.username}")
