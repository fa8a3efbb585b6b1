"""The end of a thread withdraws the open questions that are tied to it."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db.models import F

from elicitation.models import Question
from tests.elicitation.examples import ACCEPT, park
from tests.operations.subjects import exported, restore
from tests.support.waiting import race
from threads.models import Thread
from vendostore.contract.errors import AlreadyClaimed, AlreadyResolved
from vendostore.core.purge import purge_expired

TTL = 600


@pytest.fixture
def thread():
    return uuid.uuid4().hex


@pytest.fixture
def questions(local):
    return local.elicitation


def expire(store, thread):
    """Lets the TTL pass, by moving the subject's times back."""
    for model, names in (Thread, ["updated_at"]), (Question, ["thread_expires_at", "due_at"]):
        earlier = {name: F(name) - timedelta(seconds=TTL) for name in (*names, "created_at", "expires_at")}
        model.objects.of(store.subject).update(**earlier)
    assert store.threads.get(thread) is None


def ask_both(questions, thread):
    park(questions, "pending", thread_id=thread, ttl_seconds=9 * TTL)
    park(questions, "accepted", thread_id=thread, ttl_seconds=9 * TTL)
    questions.publish_result("accepted", None, ACCEPT)


def states(questions):
    return {each.id: each.run_status or each.status for each in questions.list().items}


def refuses(error, call, *arguments):
    with pytest.raises(error):
        call(*arguments)
    return True


WITHDRAWN = {"pending": "cancel", "accepted": "withdrawn"}
# Each is the first to look after the thread's end.
LOOKS = {
    "pending list": lambda questions: questions.list(status="pending").items == [],
    "resumable list": lambda questions: questions.list(resumable=True).items == [],
    "get": lambda questions: questions.get("pending").status == "cancel",
    "answer": lambda questions: refuses(AlreadyResolved, questions.publish_result, "pending", None, ACCEPT),
    "claim": lambda questions: refuses(AlreadyClaimed, questions.claim, "accepted"),
    "resume": lambda questions: questions.resume("accepted", pytest.fail).error == "cancel",
}


@pytest.mark.parametrize("look", LOOKS)
def test_deleting_withdraws_also_when_the_id_is_used_again(local, questions, thread, look):
    local.threads.create(thread)
    ask_both(questions, thread)
    local.threads.delete(thread)
    local.threads.create(thread)
    assert LOOKS[look](questions)
    assert states(questions) == WITHDRAWN


@pytest.mark.parametrize("then", ["nothing", "purge", "append"])
@pytest.mark.parametrize("ttl_comes", ["before", "by update", "by create", "from the id's last use"])
def test_expiry_withdraws_however_the_thread_got_its_ttl(local, questions, thread, ttl_comes, then):
    if ttl_comes != "by create":
        local.threads.create(thread, ttl_seconds=None if ttl_comes == "by update" else TTL)
    if ttl_comes == "from the id's last use":
        expire(local, thread)
    ask_both(questions, thread)
    if ttl_comes == "from the id's last use":
        local.threads.append(thread, [{}])
    elif ttl_comes != "before":
        getattr(local.threads, ttl_comes.removeprefix("by "))(thread, ttl_seconds=TTL)
    expire(local, thread)
    {"nothing": int, "purge": purge_expired, "append": lambda: local.threads.append(thread, [{}])}[then]()
    assert states(questions) == WITHDRAWN


def test_a_thread_that_lives_on_keeps_its_questions_as_they_were(local, questions, subject, thread):
    local.threads.create(thread, ttl_seconds=600)
    ask_both(questions, thread)
    before = questions.list().items
    # As when the expiry that the questions last saw has passed, and writes have put it off since.
    made = local.threads.update(thread, title="Later").updated_at
    Question.objects.filter(subject=subject).update(thread_expires_at=made, due_at=made)

    assert questions.list(status="pending").items + questions.list(resumable=True).items == before
    assert questions.resume("accepted", lambda *_: "ran").result == "ran"


def test_only_that_threads_open_questions_are_withdrawn(local, questions, thread):
    neighbour = local.as_subject(f"not-{local.subject}").elicitation
    local.threads.create(thread)
    park(neighbour, thread_id=thread)
    park(questions, "other", thread_id=f"not-{thread}")
    park(questions, "running", thread_id=thread)
    questions.publish_result("running", None, ACCEPT)
    lease = questions.claim("running").lease
    local.threads.delete(thread)

    assert states(neighbour) == {"c1": "pending"}
    assert states(questions) == {"other": "pending", "running": "running"}
    assert questions.publish_fallback_result("running", success=True, lease=lease).success


def test_a_waiter_on_another_worker_is_told(local, remote, questions, thread):
    local.threads.create(thread)
    park(questions, thread_id=thread)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(remote.elicitation.resume, "c1", pytest.fail, 30)
        local.threads.delete(thread)
        assert waiting.result().error == "cancel"


def test_the_tie_survives_an_export(local, questions, subject, thread):
    local.threads.create(thread, ttl_seconds=TTL)
    ask_both(questions, thread)
    data = exported(subject)
    local.erase()
    restore(data, resume_approved=True)
    expire(local, thread)
    assert states(questions) == WITHDRAWN


def test_deleting_answering_and_erasing_at_once_never_deadlock(local, questions):
    for round in range(15):
        thread, id = uuid.uuid4().hex, f"c{round}"
        local.threads.create(thread)
        park(questions, id, thread_id=thread)
        ends = race(
            lambda thread=thread: local.threads.delete(thread),
            lambda id=id: questions.publish_result(id, None, ACCEPT),
            local.erase,
        )
        assert {type(each).__name__ for each in ends} <= {
            "NoneType",
            "Question",
            "AlreadyResolved",
            "NotFound",
        }
