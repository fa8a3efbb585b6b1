"""Delivery inside one process, with each route tested while the other is switched off."""

import asyncio
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection, transaction
from django.test import override_settings

from elicitation.delivery import InboxWatch
from tests.elicitation.examples import ACCEPT, PATIENCE, Calls, approved, park
from tests.support.waiting import wait_until
from vendostore.contract.errors import Invalid
from vendostore.core.waiting import hub as hub_module
from vendostore.core.waiting import relay
from vendostore.core.waiting.hub import hub

ANSWERER = """
import sys, vendostore
questions = vendostore.open(subject=sys.argv[1]).elicitation
for number in range(int(sys.argv[2])):
    questions.publish_result(f"q{number}", None, {"status": "accept", "content": "private words"})
"""


@pytest.fixture
def questions(local):
    hub.rest()
    return local.elicitation


@pytest.fixture
def only_nudges(monkeypatch):
    hub.rest()
    monkeypatch.setattr(hub_module, "RECHECK_SECONDS", 3600)


@pytest.fixture
def on_own_redis(own_redis, local, monkeypatch):
    hub.rest()
    monkeypatch.setenv("REDIS_URL", own_redis.url)
    with override_settings(CHANNEL_LAYERS=own_redis.layers):
        yield own_redis
        local.close()


def answer_elsewhere(subject, count=1, *, may_warn=False):
    done = subprocess.run(
        [sys.executable, "-c", ANSWERER, subject, str(count)], capture_output=True, text=True
    )
    assert done.returncode == 0 and (may_warn or not done.stderr), done.stderr


def ask_and_subscribe(questions, count=1):
    calls = Calls()
    for number in range(count):
        questions.set_pending(f"s{number}", "Go on?", id=f"q{number}")
        questions.subscribe_result(f"q{number}", calls)
    return calls


def our_threads():
    names = ("vendostore-hub", "vendostore-relay", "vendostore-callback", "vendostore-lease")
    return [thread.name for thread in threading.enumerate() if thread.name.startswith(names)]


def test_a_short_lived_process_gets_all_its_nudges_out(questions, subject, only_nudges, on_own_redis):
    calls = ask_and_subscribe(questions, 200)
    wait_until(lambda: len(on_own_redis.groups()) == 200)
    connections_before = on_own_redis.client.info()["total_connections_received"]
    with on_own_redis.client.pubsub(ignore_subscribe_messages=True) as tap:
        tap.psubscribe("*__group__*")
        answer_elsewhere(subject, 200)
        nudge = repr(wait_until(tap.get_message))

    assert {calls.next().id for _ in range(200)} == {f"q{number}" for number in range(200)}
    assert on_own_redis.client.info()["total_connections_received"] - connections_before <= 5
    assert "private" not in nudge and "example.com" not in nudge
    wait_until(lambda: not on_own_redis.groups())


def test_without_a_channel_layer_the_recheck_delivers(questions, subject):
    with override_settings(CHANNEL_LAYERS={}):
        calls = ask_and_subscribe(questions)
        answer_elsewhere(subject)
        assert calls.next().status == "accept"
        assert hub.redis_state() == "not configured"


def test_waiters_in_the_publishing_process_are_woken_directly(local, questions, only_nudges):
    with override_settings(CHANNEL_LAYERS={}):
        calls = ask_and_subscribe(questions, 2)
        approved(questions)
        questions.subscribe_result("c1", calls)
        questions.subscribe_fallback_result("c1", calls)
        assert calls.next().id == "c1"
        for act, field, expected in [
            (lambda: questions.publish_fallback_result("c1", success=True), "success", True),
            (lambda: questions.publish_result("q0", None, ACCEPT), "status", "accept"),
            (lambda: local.sessions.delete("s1"), "status", "cancel"),
        ]:
            act()
            assert getattr(calls.next(), field) == expected


@pytest.mark.parametrize(("fault", "cure"), [("stop", "start"), ("freeze", "thaw")])
def test_an_outage_blocks_nobody_is_logged_once_and_ends(
    questions, subject, only_nudges, on_own_redis, monkeypatch, caplog, fault, cure
):
    monkeypatch.setattr(relay, "HEARTBEAT_SECONDS", 0.5)
    wait_until(lambda: hub.redis_state() == "ok")
    caplog.clear()
    getattr(on_own_redis, fault)()

    started = time.monotonic()
    calls = ask_and_subscribe(questions, 2)
    questions.publish_result("q1", None, ACCEPT)
    assert calls.next().id == "q1"
    assert time.monotonic() - started < 4  # One blocked call to Redis would take 5 s.
    wait_until(lambda: hub.redis_state() == "unavailable")

    getattr(on_own_redis, cure)()
    wait_until(lambda: hub.redis_state() == "ok" and len(on_own_redis.groups()) == 1)
    answer_elsewhere(subject)
    assert calls.next().id == "q0"
    assert (caplog.text.count("Redis does not answer"), "Traceback" in caplog.text) == (1, False)
    wait_until(lambda: len(on_own_redis.client.client_list()) <= 3)


def test_an_answer_given_while_redis_is_stopped_arrives_within_a_second(questions, subject, on_own_redis):
    questions.set_pending("s0", "Go on?", id="q0")
    arrivals = Calls()
    questions.subscribe_result("q0", lambda answer: arrivals(datetime.now(UTC) - answer.resolved_at))
    wait_until(on_own_redis.groups)
    on_own_redis.stop()
    answer_elsewhere(subject, may_warn=True)
    assert arrivals.next() < timedelta(seconds=1)


def test_close_leaves_no_thread_or_socket(questions, on_own_redis):
    calls = ask_and_subscribe(questions, 2)
    questions.publish_result("q0", None, ACCEPT)
    calls.next()
    wait_until(on_own_redis.groups)
    assert our_threads()

    questions.close()
    assert our_threads() == []
    wait_until(lambda: len(on_own_redis.client.client_list()) == 1)


def test_waiters_outlive_lost_database_connections(questions, caplog):
    calls = ask_and_subscribe(questions)
    with connection.cursor() as cursor:
        # Only this process's pooled connections: other tests' servers share the database.
        pids = wait_until(lambda: [idle.info.backend_pid for idle in list(connection.pool._pool)])
        cursor.execute("SELECT pg_terminate_backend(pid, 5000) FROM unnest(%s::int[]) AS pid", [pids])
    wait_until(lambda: "The database did not answer" in caplog.text)
    questions.publish_result("q0", None, ACCEPT)
    assert calls.next().status == "accept"
    connection.pool.check()  # The hub may have checked the pool before the last one was ended.


def test_waiting_inside_a_transaction_is_refused_before_anything_is_written(questions):
    with transaction.atomic():
        for wait in (
            lambda: questions.ask("s1", "Go on?"),
            lambda: questions.wait_result("c1"),
            lambda: questions.wait_fallback_result("c1"),
            lambda: questions.resume("c1", print),
        ):
            with pytest.raises(Invalid, match="inside a transaction"):
                wait()
    assert questions.list().items == []


def test_an_answer_that_is_rolled_back_reaches_nobody(questions):
    calls = ask_and_subscribe(questions)
    with transaction.atomic():
        questions.publish_result("q0", None, ACCEPT)
        questions.subscribe_result("q0", calls)
        transaction.set_rollback(True)
    questions.delete_pending("s0")
    assert calls.next().status == calls.next().status == "cancel"


def test_a_slow_answer_is_never_reported_as_expired_and_holds_up_nobody(questions):
    calls, reads = Calls(), Calls()
    questions.set_pending("other", "Go on?", id="other", ttl_seconds=1.1)
    questions.subscribe_result("slow", calls)
    questions.subscribe_result("other", calls)
    questions.set_pending("s1", "Go on?", id="slow", ttl_seconds=1)
    with transaction.atomic():
        questions.publish_result("slow", None, ACCEPT)
        assert calls.next().id == "other"
        readers = [
            threading.Thread(target=lambda: reads(questions.get("slow"))),
            threading.Thread(target=lambda: reads(questions.list(session_id="s1").items[0])),
        ]
        for reader in readers:
            reader.start()
        with connection.cursor() as cursor:
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
            wait_until(lambda: cursor.execute(waiting).fetchone()[0] >= 2 or not reads.empty())
    assert [each.next().status for each in (reads, reads, calls)] == ["accept"] * 3


async def test_sleeping_waiters_hold_no_thread_or_connection(questions):
    await asyncio.gather(*(questions.aset_pending(f"s{n}", "Go on?", id=f"q{n}") for n in range(100)))
    waits = [asyncio.create_task(questions.await_result(f"q{n}", PATIENCE)) for n in range(100)]
    # More waiters than the pool has connections or the executor threads, and still the answers get through.
    await asyncio.gather(*(questions.apublish_result(f"q{n}", None, ACCEPT) for n in range(100)))
    assert {answer.status for answer in await asyncio.gather(*waits)} == {"accept"}


def test_one_inbox_can_follow_several_subjects(local, questions, subject):
    subjects, seen = [subject, f"group:{subject}"], []
    changes = Calls()
    inbox = InboxWatch(subjects, lambda: changes(None))

    def becomes(expected):
        while seen != expected:
            changes.next()
            seen[:] = [each.id for each in inbox.read().items]

    park(local.as_subject(f"not-{subject}").elicitation, "foreign")
    park(questions, "own")
    becomes(["own"])
    park(local.as_subject(subjects[1]).elicitation, "shared")
    becomes(["own", "shared"])
    local.sessions.put("s1", ttl_seconds=0.000001)
    becomes(["shared"])
    inbox.close()


def test_an_inbox_hears_of_a_question_that_it_saw_and_the_hub_never_did(questions, subject):
    changes = Calls()
    inbox = InboxWatch([subject], lambda: changes(None))
    changes.next()
    with transaction.atomic():
        park(questions)
        assert len(inbox.read().items) == 1
        transaction.set_rollback(True)
    changes.next()
    assert inbox.read().items == []
    inbox.close()


def test_an_inbox_that_is_up_to_date_is_left_alone(local, questions, subject):
    changes = Calls()
    park(questions)
    inbox = InboxWatch([subject], lambda: changes(None))
    changes.next()
    inbox.read()
    # Only a re-check notices an expiry, so the inbox has been re-checked once the second has come.
    for _ in range(2):
        assert (
            local.as_subject(f"not-{subject}").elicitation.ask("s1", "Go?", ttl_seconds=0.1).status
            == "expired"
        )
    inbox.close()
    assert changes.empty()
