"""Setting notifiers up, Apprise's services, and Django's signals."""

import sys
import threading

import pytest
from django.db import transaction

from elicitation import signals
from elicitation.models import Delivery, Notifier, Question
from elicitation.notifying.notifiers import _opened, add_notifier, seal_under_current_secret
from tests.elicitation.examples import ACCEPT, Calls, park
from tests.support.endpoint import Endpoint
from tests.support.waiting import wait_until
from vendostore.contract.errors import AlreadyExists, Invalid


@pytest.mark.parametrize(
    "url", ["", "http://", "https://a b/", "http://h:99999/", "example.com/x", "nothing://x"]
)
def test_a_bad_url_is_refused(database, subject, url):
    with pytest.raises(Invalid, match="url"):
        add_notifier(subject, url)


def test_without_apprise_the_refusal_names_the_extra(database, subject, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(Invalid, match="notify"):
        add_notifier(subject, "json://127.0.0.1")


def test_a_name_is_used_once_and_the_address_is_encrypted(subject, notifier, settings):
    endpoint = notifier(subject)
    with pytest.raises(AlreadyExists):
        add_notifier(endpoint.name, endpoint.url)
    row = Notifier.objects.filter(name=endpoint.name)
    assert endpoint.secret not in str(row.values().get())

    with transaction.atomic():
        settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "the next", [settings.SECRET_KEY]
        seal_under_current_secret()
        settings.SECRET_KEY_FALLBACKS = []
        assert _opened(row.get()) == (endpoint.url, endpoint.secret)
        transaction.set_rollback(True)


def test_apprise_gets_a_link_and_names_that_are_no_markup(server, local, subject, notifier):
    endpoint = notifier(subject, lambda post: 200, scheme="json")
    owner = local.as_subject(f"<!channel> @everyone [x](y) {subject}")
    park(owner.elicitation, tool_input="private", approver=subject, context="private")
    sent = endpoint.first(1)[0].json

    assert endpoint.secret is None
    assert sent["title"] == "A question is waiting" and "private" not in str(sent)
    assert sent["message"].splitlines()[:2] == [
        f"From: %3C%21channel%3E %40everyone %5Bx%5D%28y%29 {subject}",
        f"Approver: {subject}",
    ]
    assert "/inbox/question/?subject=" in sent["message"]


def test_apprise_follows_no_redirect(server, local, subject, notifier):
    with Endpoint() as elsewhere:
        notifier(subject, lambda post: (307, {"Location": elsewhere.url}), scheme="json")
        park(local.elicitation)
        wait_until(Delivery.objects.filter(subject=subject).exclude(last_error="").exists)
    assert elsewhere.posts == []


@pytest.fixture
def heard(subject):
    calls = Calls()
    names = {getattr(signals, name): name for name in ("question_asked", "question_closed", "call_finished")}

    def receive(signal, sender, **event):
        if event["subject"] == subject:
            calls((names[signal], event["id"], event["status"], threading.current_thread().name))
            raise RuntimeError("A receiver's error goes no further.")

    for signal in names:
        signal.connect(receive, sender=Question)
    yield calls
    for signal in names:
        signal.disconnect(receive, sender=Question)


def test_signals_come_after_the_commit(local, heard):
    with transaction.atomic():
        with transaction.atomic():
            park(local.elicitation, "rolled back")
            transaction.set_rollback(True)
        park(local.elicitation)
        assert heard.empty()
    local.elicitation.publish_result("c1", None, ACCEPT)
    local.elicitation.resume("c1", lambda *_: None)
    assert [each[:3] for each in heard.queue] == [
        ("question_asked", "c1", "pending"),
        ("question_closed", "c1", "accept"),
        ("call_finished", "c1", "succeeded"),
    ]


def test_an_expiry_that_a_waiter_finds_is_signalled_off_the_hubs_thread(local, heard):
    assert local.elicitation.ask("s1", "Soon over?", id="q", ttl_seconds=0.2).status == "expired"
    *event, thread = [heard.next(), heard.next()][1]
    assert event == ["question_closed", "q", "expired"] and "hub" not in thread
