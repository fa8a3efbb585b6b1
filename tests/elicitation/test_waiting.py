import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.elicitation.examples import ACCEPT, AWKWARD, DECLINE, PATIENCE, Calls, accept, approved
from tests.support.waiting import wait_until
from vendostore.contract.errors import Invalid, NotFound, Unavailable


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


def test_ask_returns_the_answer(questions, background):
    asking = background(questions.ask, "s1", "Go on?", timeout=PATIENCE)
    questions.publish_result(wait_until(lambda: questions.get_pending("s1")).id, "s1", accept(AWKWARD))
    assert repr(asking.result().content) == repr(AWKWARD)


def test_a_wait_that_times_out_leaves_the_question_answerable(questions):
    asked = questions.ask("s1", "Go on?", ttl_seconds=600, timeout=0.05)
    assert asked.status == questions.wait_result(asked.id, 0).status == "pending"
    answered = questions.publish_result(asked.id, None, ACCEPT)
    assert questions.wait_result(asked.id) == questions.wait_result(asked.id, 0) == answered


def test_waiters_learn_of_expiry_without_a_purge(questions):
    calls = Calls()
    questions.subscribe_result("q1", calls)
    assert questions.ask("s1", "Go on?", id="q1", ttl_seconds=0.1).status == calls.next().status == "expired"


def test_waiting_for_what_is_absent_or_misdirected_ends_in_not_found(questions, stranger):
    questions.set_pending("s1", "Go on?", id="q1")
    questions.publish_result("q1", None, ACCEPT)
    with pytest.raises(NotFound):
        questions.wait_result("q1", 0.05, session_id="s2")
    with pytest.raises(NotFound):
        stranger.elicitation.wait_result("q1", 0.05)
    with pytest.raises(Invalid, match="timeout"):
        questions.wait_result("q1", -1)


def test_each_subscriber_is_called_once_whenever_it_came(questions):
    before, during, after, gone, misdirected = (Calls() for _ in range(5))
    questions.subscribe_result("q1", before)
    questions.set_pending("s1", "Go on?", id="q1")
    questions.subscribe_result("q1", during, "s1")
    questions.subscribe_result("q1", misdirected, "s2")
    questions.subscribe_result("q1", gone)()
    answered = questions.publish_result("q1", None, ACCEPT)
    questions.publish_result("q1", None, ACCEPT)
    questions.subscribe_result("q1", after)

    assert before.next() == during.next() == after.next() == answered
    questions.close()
    assert all(calls.empty() for calls in (before, during, after, gone, misdirected))


def test_a_failing_or_stuck_callback_harms_no_other(questions, caplog):
    calls, release = Calls(), threading.Event()
    questions.set_pending("s1", "Card?", id="q1")
    questions.subscribe_result("q1", lambda question: int(question.content))
    questions.subscribe_result("q1", lambda _: release.wait(PATIENCE))
    questions.subscribe_result("q1", calls)
    questions.publish_result("q1", None, accept("private words"))

    assert calls.next().status == "accept"
    release.set()
    wait_until(lambda: "ValueError" in caplog.text)
    assert "private words" not in caplog.text


@pytest.mark.parametrize("ending", ["replaced", "cancelled", "session deleted", "session expired", "erased"])
def test_waiters_are_woken_with_cancel(store, questions, ending):
    calls = Calls()
    questions.set_pending("s1", "Go on?", id="q1")
    questions.subscribe_result("q1", calls)
    {
        "replaced": lambda: questions.set_pending("s1", "Other?"),
        "cancelled": lambda: questions.delete_pending("s1"),
        "session deleted": lambda: store.sessions.delete("s1"),
        "session expired": lambda: store.sessions.put("s1", ttl_seconds=0.000001),
        "erased": store.erase,
    }[ending]()
    woken = calls.next()
    assert (woken.status, woken.message) == ("cancel", "Go on?")


def test_a_wait_for_a_deleted_question_ends_at_once(store, questions):
    questions.set_pending("s1", "Go on?", id="q1")
    store.sessions.delete("s1")
    with pytest.raises(NotFound):
        questions.wait_result("q1")
    answers, errors = Calls(), Calls()
    questions.subscribe_result("q1", answers, on_error=errors)
    assert isinstance(errors.next(), NotFound) and answers.empty()


def test_close_ends_this_stores_waits_only(store, questions, subject, background):
    other, ours, theirs = store.as_subject(subject).elicitation, Calls(), Calls()
    questions.subscribe_result("q1", ours)
    other.subscribe_result("q1", theirs)
    asking = background(questions.ask, "s1", "Go on?", id="q1")
    wait_until(lambda: questions.close() or asking.done())
    assert isinstance(asking.exception(), Unavailable)

    other.publish_result("q1", None, DECLINE)
    assert theirs.next().status == "decline"
    assert ours.empty()
    other.close()


async def test_async_subscribers_run_on_their_loop(local):
    questions, arrived = local.elicitation, asyncio.Queue()
    await questions.asubscribe_result("c1", arrived.put)
    await questions.asubscribe_fallback_result("c1", arrived.put_nowait)
    approved(questions)
    assert (await arrived.get()).status == "accept"
    await questions.apublish_fallback_result("c1", success=True)
    assert (await arrived.get()).success
    with pytest.raises(Invalid, match="asubscribe_result"):
        questions.subscribe_result("c1", arrived.put)


async def test_a_cancelled_async_wait_leaves_the_question_open(local):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(local.elicitation.aask("s1", "Go on?"), 0.1)
    assert wait_until(lambda: local.elicitation.get_pending("s1")).status == "pending"
