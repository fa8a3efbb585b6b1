import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.inbox.pages import address, errors_of, form_of, hidden_fields, park, submit, text_of


def client_of(username):
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_user(username))
    return client


def badge(reply):
    return re.search(r'class="badge ?(\w*)">(.*?)<', reply.text).groups()


def test_the_approver_sees_whose_request_it_is_and_answers_with_a_reason(visitor, team, customer, subject):
    call = park(customer, {"amount": 40}, approver=team.subject, context="Third <b>late</b> parcel")
    for path in ("/inbox/", address(call)):
        shown = text_of(visitor.get(path).text)
        assert f"Request of {customer.subject}" in shown
        assert "Third <b>late</b> parcel" in shown
        assert '"amount": 40' in shown

    assert submit(visitor, call, "cancel").status_code == 400
    assert submit(visitor, call, "decline", reason="Too\r\nmuch").status_code == 303
    assert customer.elicitation.get_fallback_result(call.id).reason == "Too\nmuch"
    for path in ("/inbox/history/", address(call)):
        assert "Too\nmuch" in (shown := text_of(visitor.get(path).text))
        assert f"By user:{subject}" in shown


def test_the_owner_can_only_cancel(visitor, customer, subject):
    call = park(customer, {}, approver=subject, context="For the approver", input_schema=form_of())
    owner = client_of(customer.subject)
    page = owner.get(address(call)).text
    assert f"This waits for {subject}" in text_of(page)
    assert re.findall(r'name="status" value="(\w+)"', page) == ["cancel"]
    assert "For the approver" not in page
    assert "Run it?" not in owner.get("/inbox/").text

    assert [submit(owner, call, each).status_code for each in ("accept", "decline", "cancel")] == [
        400,
        400,
        303,
    ]
    assert badge(visitor.get(address(call))) == ("", "Cancelled")


def test_a_user_who_is_owner_and_approver_can_accept(visitor, local, team):
    call = park(local, {}, approver=team.subject)
    assert submit(visitor, call).status_code == 303
    assert local.elicitation.get(call.id).status == "accept"


def test_nobody_sees_a_question_that_is_not_theirs_or_put_to_them(visitor, customer, subject):
    mine = park(customer, {}, approver=subject)
    form = {**hidden_fields(visitor.get(address(mine))), "status": "accept"}
    absent = text_of(visitor.get("/inbox/question/", {"subject": customer.subject, "id": "absent"}).text)
    for options in ({}, {"approver": "someone else"}):
        other = park(customer, {}, message="Secret?", **options)
        for reply in (visitor.get(address(other)), visitor.post(address(other), form)):
            assert (reply.status_code, text_of(reply.text)) == (404, absent)
        assert "Secret?" not in visitor.get("/inbox/", {"q": "secret"}).text


def test_a_reason_past_the_limit_is_refused_beside_its_box(visitor, local):
    question = local.elicitation.set_pending("s", "Well?", form_of(["a"], a={"type": "integer"}))
    reply = submit(visitor, question, "decline", reason="x" * 70_000, f0="kept")
    assert list(errors_of(reply)) == ["reason"]
    assert 'value="kept"' in reply.text


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("nothing", ("", "Accepted, not yet run")),
        ("claim", ("", "Accepted, running")),
        ("success", ("good", "Accepted, succeeded")),
        ("failure", ("bad", "Accepted, failed")),
        ("lost worker", ("warn", "Accepted, interrupted")),
        ("thread deleted", ("warn", "Accepted, withdrawn")),
        ("call deleted", ("warn", "Accepted, then deleted")),
    ],
)
def test_the_history_tells_how_a_call_ended_but_not_its_result(
    visitor, customer, subject, settings, event, expected
):
    customer.threads.append(subject, [{"role": "user", "content": "Hello"}])
    call = park(customer, {}, approver=subject, thread_id=subject)
    submit(visitor, call)
    match event:
        case "claim":
            customer.elicitation.claim(call.id)
        case "success" | "failure":
            customer.elicitation.publish_fallback_result(
                call.id, success=event == "success", result="private", error="private"
            )
        case "lost worker":
            settings.VENDOSTORE = {**settings.VENDOSTORE, "LEASE_SECONDS": 0.1}
            customer.elicitation.claim(call.id)
            customer.elicitation.wait_fallback_result(call.id, 20)
        case "thread deleted":
            customer.threads.delete(subject)
        case "call deleted":
            customer.elicitation.delete_pending_fallback(call.id)
    for path in ("/inbox/history/", address(call)):
        assert badge(reply := visitor.get(path)) == expected
        assert "private" not in reply.text
    assert "No match" in visitor.get("/inbox/history/", {"q": "private"}).text


def test_an_unanswered_call_shows_why_it_closed_and_what_was_asked(visitor, local, subject):
    local.threads.append(subject, [{"role": "user", "content": "Hello"}])
    expired, withdrawn = park(local, "asked", ttl_seconds=0.1), park(local, "asked", thread_id=subject)
    local.threads.delete(subject)
    local.elicitation.wait_result(expired.id, 20)
    for call, label in ((expired, "Expired"), (withdrawn, "Withdrawn")):
        assert badge(reply := visitor.get(address(call))) == ("", label)
        assert '"asked"' in text_of(reply.text)


def test_the_history_names_the_person_behind_a_key(visitor, local):
    call = park(local, {})
    local.elicitation.publish_result(call.id, None, {"status": "decline", "person": "night shift"})
    assert "By night shift through local" in text_of(visitor.get("/inbox/history/").text)
