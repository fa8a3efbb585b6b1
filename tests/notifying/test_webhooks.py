"""Events reach a webhook: signed, in order, at least once, and whatever other endpoints do."""

import contextlib
import logging
import signal
import socket
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import httpx
import pytest
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from elicitation.models import Delivery, Notifier, Question
from elicitation.notifying import outbox, sweeping, webhooks
from elicitation.notifying.courier import Courier
from elicitation.notifying.events import Event
from tests.elicitation.examples import ACCEPT, DECLINE, approved, park
from tests.support.endpoint import Endpoint
from tests.support.servers import COMMAND, run_command
from tests.support.waiting import wait_until
from vendostore.core.purge import purge_expired


def told(endpoint, count):
    """Each question's events, in the order of their arrival."""
    events = {}
    for post in endpoint.first(count):
        events.setdefault(post.json["data"]["id"], []).append(
            f"{post.json['type']} {post.json['data']['status']}"
        )
    return events


def test_the_command_adds_a_notifier_whose_events_the_standard_verifier_takes(server, local, subject):
    boss, thread = f"boss of {subject}", uuid.uuid4().hex
    with Endpoint() as endpoint:
        secret = run_command(
            "add_notifier", subject, f"{endpoint.url}/hook?token=t", "--for", boss
        ).stdout.strip()
        try:
            park(local.elicitation, "mine")
            call = park(
                local.elicitation, "a b&c", "private", approver=boss, thread_id=thread, context="private"
            )
            answer = {**ACCEPT, "reason": "private"}
            local.as_subject(boss).elicitation.publish_result(call.id, None, answer, owner=subject)
            local.elicitation.resume(call.id, lambda *_: "private")
            posts = endpoint.first(3)
        finally:
            assert run_command("remove_notifier", subject).returncode == 0
    assert "No notifier" in run_command("remove_notifier", subject).stderr

    events = [Webhook(secret).verify(post.body, post.headers) for post in posts]
    assert told(endpoint, 3) == {
        call.id: ["question.asked pending", "question.closed accept", "call.finished succeeded"]
    }
    link = httpx.URL(events[0]["data"].pop("inbox_url"))
    assert (link.path, dict(link.params)) == ("/inbox/question/", {"subject": subject, "id": call.id})
    assert events[0]["data"] == {
        **{"subject": subject, "id": call.id, "approver": boss},
        **{"session_id": "s1", "thread_id": thread, "status": "pending"},
    }
    assert abs(datetime.fromisoformat(events[0]["timestamp"]) - call.created_at) < timedelta(seconds=1)
    assert len({post.headers["Webhook-Id"] for post in posts}) == 3
    assert all(post.path == "/hook?token=t" and b"private" not in post.body for post in posts)
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(posts[0].body, posts[1].headers)


def test_every_way_to_end_is_told_with_nobody_looking(server, local, subject, notifier, settings):
    endpoint, questions, thread = notifier(subject), local.elicitation, uuid.uuid4().hex
    questions.set_pending("a", "Replaced?", id="replaced")
    questions.set_pending("a", "Soon over?", id="expired", ttl_seconds=0.1)
    questions.set_pending("b", "Session deleted?", id="deleted")
    local.sessions.delete("b")
    local.sessions.put("c", ttl_seconds=0.3)
    questions.set_pending("c", "Session expired?", id="lapsed")
    local.threads.create(thread)
    park(questions, "withdrawn", thread_id=thread)
    questions.publish_result("withdrawn", None, ACCEPT)
    local.threads.delete(thread)
    approved(questions, "failed")
    questions.resume("failed", lambda *_: 1 / 0)
    approved(questions, "interrupted")
    settings.VENDOSTORE = {"LEASE_SECONDS": 0.1}
    questions.claim("interrupted")

    asked, accepted = "question.asked pending", "question.closed accept"
    assert told(endpoint, 17) == {
        "expired": [asked, "question.closed expired"],
        **{id: [asked, "question.closed cancel"] for id in ("replaced", "deleted", "lapsed")},
        **{id: [asked, accepted, f"call.finished {id}"] for id in ("withdrawn", "failed", "interrupted")},
    }


def test_a_rollback_a_repeat_and_a_refusal_tell_nothing(local, subject, notifier):
    notifier(subject)
    with transaction.atomic():
        park(local.elicitation, "rolled back")
        transaction.set_rollback(True)
    for _ in range(2):
        park(local.elicitation)
        local.elicitation.publish_result("c1", None, DECLINE)
    assert Delivery.objects.filter(subject=subject).count() == 2


def test_a_hanging_endpoint_delays_no_other_and_the_first_attempt_is_prompt(server, local, subject, notifier):
    hanging = notifier(subject, lambda post: hanging.closing.wait() and 500)
    sound, delays = notifier(subject), []
    for number in range(30):
        park(local.elicitation, f"early-{number}")
    hanging.first(8), sound.first(30)
    for number in range(31, 34):
        asked_at = time.monotonic()
        park(local.elicitation, f"late-{number}")
        delays.append(sound.first(number)[-1].at - asked_at)
    assert sorted(delays)[1] < 1


def test_a_redirect_is_a_failure_and_the_retry_has_the_same_id(server, local, subject, notifier):
    endpoint = notifier(
        subject, lambda post: 204 if endpoint.posts[1:] else (307, {"Location": "/elsewhere"})
    )
    park(local.elicitation)
    first, second = endpoint.first(2)

    assert (first.path, first.headers["Webhook-Id"]) == (second.path, second.headers["Webhook-Id"])
    assert 3 <= second.at - first.at < 10
    assert Webhook(endpoint.secret).verify(second.body, second.headers) == first.json
    delivered = wait_until(Delivery.objects.filter(subject=subject, delivered_at__isnull=False).first)
    assert (delivered.attempts, delivered.last_error) == (2, "It answered 307.")


def test_the_waits_grow_to_a_day_and_then_it_is_given_up(server, local, subject, notifier):
    notifier(subject, lambda post: 500)
    park(local.elicitation)
    row = Delivery.objects.filter(subject=subject)
    wait_until(row.exclude(last_error="").exists)

    def fail_after(attempts):
        row.update(attempts=attempts, due_at=timezone.now(), last_error="")
        return wait_until(row.exclude(last_error="").first).due_at

    assert timedelta(hours=23) < fail_after(8) - timezone.now() <= timedelta(days=1)
    assert fail_after(9) is None


def test_an_attempt_cut_off_by_a_kill_is_made_again_by_another_courier(local, subject, notifier):
    endpoint = notifier(subject)
    with transaction.atomic():
        park(local.elicitation)
        assert len(list(outbox.take(Notifier.objects.get(name=endpoint.name), 8))) == 1
    with subprocess.Popen([*COMMAND, "deliver_notifications"]) as courier:
        try:
            assert run_command("deliver_notifications", "--once").returncode == 0
            assert endpoint.posts == []
            Delivery.objects.filter(subject=subject).update(due_at=F("due_at") - timedelta(seconds=30))
            assert told(endpoint, 1) == {"c1": ["question.asked pending"]}
        finally:
            courier.send_signal(signal.SIGTERM)


def test_a_long_transaction_on_an_expiring_question_delays_no_event(server, local, subject, notifier):
    endpoint = notifier(subject)
    held = park(local.elicitation, "held", ttl_seconds=1)
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        Question.objects.select_for_update().get(subject=subject)
        wait_until(lambda: timezone.now() > held.expires_at)
        pool.submit(local.elicitation.set_pending, "s2", "Free?", id="free", ttl_seconds=0.5).result()
        wait_until(lambda: "expired" in str(told(endpoint, len(endpoint.posts)).get("free")))


def test_a_new_notifier_is_told_nothing_old(local, subject, notifier, monkeypatch):
    monkeypatch.setattr(sweeping, "_BATCH", 2)
    asked = [park(local.elicitation, str(number), ttl_seconds=0.05) for number in range(5)]
    wait_until(lambda: timezone.now() > asked[-1].expires_at)
    notifier(subject)
    assert len(local.elicitation.list(status="expired").items) == 5
    assert not Delivery.objects.filter(subject=subject)


def test_a_reply_that_drips_is_cut_off_and_the_url_stays_out_of_the_log(
    subject, notifier, monkeypatch, caplog
):
    def drip(listener):
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            for byte in b"HTTP/1.1 204 " + b"." * 200:
                connection.send(bytes([byte]))
                time.sleep(0.02)

    event = Event(uuid.uuid4(), "question.asked", timezone.now(), '{"subject": "s", "id": "q"}')
    sound = Notifier.objects.get(name=notifier(subject).name)
    with caplog.at_level(logging.INFO):
        courier = Courier()
        attempt = threading.Thread(target=courier._try, args=[outbox.Attempt(sound, 0, 0, 1, event)])
        attempt.name = "vendostore-notify"
        attempt.start(), attempt.join()
    assert courier._ended[0][1] is None and "127.0.0.1" not in caplog.text

    monkeypatch.setattr(webhooks, "_TIMEOUT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(TimeoutError):
        threading.Thread(target=drip, args=[listener]).start()
        webhooks.send(f"http://127.0.0.1:{listener.getsockname()[1]}", webhooks.new_secret(), event)


def test_several_couriers_send_each_event_once(local, subject, notifier):
    endpoint = notifier(subject)
    for number in range(40):
        park(local.elicitation, str(number))
    couriers = [
        threading.Thread(target=Courier().run, args=[threading.Event()], kwargs={"until_idle": True})
        for _ in range(3)
    ]
    for step in "start", "join":
        for courier in couriers:
            getattr(courier, step)()
    wait_until(lambda: not Delivery.objects.filter(subject=subject, delivered_at=None).exists())
    assert sorted(int(post.json["data"]["id"]) for post in endpoint.posts) == list(range(40))


def test_the_outbox_is_bounded_in_time_and_size(local, subject, notifier, monkeypatch):
    notifier(subject)
    for number in range(5):
        park(local.elicitation, str(number))
    kept = Delivery.objects.filter(subject=subject).order_by("pk").values_list("pk", flat=True)
    ids = list(kept)
    Delivery.objects.filter(pk=ids[-1]).update(created_at=timezone.now() - timedelta(days=8))
    monkeypatch.setattr(outbox, "MAX_FOR_A_NOTIFIER", 3)
    purge_expired()
    assert list(kept.all()) == ids[2:4]
