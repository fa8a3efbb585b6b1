import asyncio
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from uuid import UUID

import pytest
from pydantic import BaseModel

from tests.elicitation.examples import ACCEPT, AWKWARD, PATIENCE, Calls, accept, approved, park
from tests.support.waiting import race
from vendostore.contract.elicitation import Execution
from vendostore.contract.errors import (
    AlreadyClaimed,
    AlreadyExists,
    AlreadyPending,
    AlreadyResolved,
    Invalid,
    NotFound,
)

STUCK_RUNNER = """
import sys, time, vendostore
def run(tool_input, content):
    print("running", flush=True)
    time.sleep(600)
vendostore.open(subject=sys.argv[1]).elicitation.resume("c1", run)
"""


def never(tool_input, content):
    pytest.fail("The call ran.")


def test_parked_calls_do_not_take_the_sessions_slot(questions):
    asked = questions.set_pending("s1", "Go on?", replace=False)
    calls = [park(questions, id, AWKWARD) for id in ("c1", "c2", "c3")]
    assert questions.get_pending("s1") == asked
    questions.set_pending("s1", "Other?")
    questions.delete_pending("s1")

    assert [questions.get_pending_fallback(call.id, "s1") for call in calls] == calls
    assert {call.status for call in calls} == {"pending"}
    assert repr(questions.get_pending_fallback("c1").tool_input) == repr(AWKWARD)
    assert questions.get_pending_fallback("c1", "s2") is questions.get_pending_fallback(asked.id) is None


def test_a_call_cannot_be_changed(questions):
    approved(questions)
    assert park(questions).status == "accept"
    questions.set_pending("s1", "Refund?", id="plain")
    for change in (
        lambda: park(questions, tool_input={"order": 8}),
        lambda: questions.set_pending_fallback("c1", "s1", "delete_all", {"order": 7}, "Refund?"),
        lambda: questions.set_pending("s1", "Refund?", id="c1"),
        lambda: park(questions, "plain"),
    ):
        with pytest.raises(AlreadyExists):
            change()
    assert questions.get_pending_fallback("c1").tool_input == {"order": 7}


@pytest.mark.parametrize("removal", ["call", "session", "expiry", "erase"])
def test_a_removed_calls_id_is_never_used_again(store, questions, removal):
    park(questions)
    {
        "call": lambda: questions.delete_pending_fallback("c1"),
        "session": lambda: store.sessions.delete("s1"),
        "expiry": lambda: store.sessions.put("s1", ttl_seconds=0.000001),
        "erase": store.erase,
    }[removal]()
    for tool_input in ({"order": 7}, {"order": "all"}):
        with pytest.raises(AlreadyExists):
            park(questions, tool_input=tool_input)
    with pytest.raises((NotFound, AlreadyResolved)):
        questions.publish_result("c1", None, ACCEPT)


def test_twenty_racing_resumes_run_the_tool_once(questions):
    park(questions, tool_input=AWKWARD)
    runs = []

    def run(tool_input, content):
        runs.append((tool_input, content))
        return AWKWARD

    resumes = [lambda: questions.resume("c1", run, PATIENCE)] * 20
    _, *outcomes = race(lambda: questions.publish_result("c1", None, accept({"limit": 10})), *resumes)
    assert runs == [(AWKWARD, {"limit": 10})]
    assert outcomes == [Execution(success=True, result=AWKWARD)] * 20
    assert questions.resume("c1", never) == outcomes[0]


@pytest.mark.parametrize("status", ["decline", "cancel", "expired"])
def test_an_unapproved_call_does_not_run_and_says_why(questions, status):
    park(questions, ttl_seconds=0.000001 if status == "expired" else 300)
    if status != "expired":
        questions.publish_result("c1", None, {"status": status})
    why = Execution(success=False, error=status)

    assert questions.resume("c1", never) == questions.wait_fallback_result("c1") == why
    assert (questions.get_pending_fallback("c1") is None) == (status == "expired")
    assert questions.publish_fallback_result("c1", success=False, error="The user said no.") == why
    with pytest.raises(AlreadyResolved):
        questions.claim("c1")
    with pytest.raises(AlreadyResolved):
        questions.publish_fallback_result("c1", success=True)


def test_an_unanswered_call_can_be_neither_claimed_nor_given_an_outcome(questions):
    park(questions)
    with pytest.raises(AlreadyPending):
        questions.claim("c1")
    with pytest.raises(AlreadyPending):
        questions.publish_fallback_result("c1", success=True)
    with pytest.raises(TimeoutError):
        questions.resume("c1", never, 0.05)
    assert questions.wait_fallback_result("c1", 0) is None
    assert questions.get("c1").status == "pending"


def test_only_a_parked_call_can_be_resumed(questions):
    questions.set_pending("s1", "Go on?", id="plain")
    for id in ("plain", "absent"):
        with pytest.raises(NotFound):
            questions.resume(id, never)
    with pytest.raises(NotFound, match="not a parked call"):
        questions.wait_fallback_result("plain")


def test_a_failure_and_an_unstorable_result_become_the_outcome(questions):
    approved(questions, "fails")
    approved(questions, "odd")
    assert questions.resume("fails", lambda *_: 1 / 0) == Execution(
        success=False, error="ZeroDivisionError: division by zero"
    )
    odd = questions.resume("odd", lambda *_: {1, 2})
    assert (odd.success, odd.result, "not JSON" in odd.error) == (True, None, True)


def test_a_result_with_everyday_types_is_kept_in_its_json_form(questions):
    @dataclass
    class Line:
        day: date
        sizes: tuple

    class Customer(BaseModel):
        id: UUID

    approved(questions)
    result = {
        "receipt": "R-1",
        "amount": Decimal("40.00"),
        "line": Line(date(2027, 3, 5), (1, 2)),
        "customer": Customer(id=UUID(int=1)),
    }
    expected = {
        "receipt": "R-1",
        "amount": "40.00",
        "line": {"day": "2027-03-05", "sizes": [1, 2]},
        "customer": {"id": "00000000-0000-0000-0000-000000000001"},
    }
    assert questions.resume("c1", lambda *_: result) == Execution(success=True, result=expected)
    assert questions.get_fallback_result("c1").result == expected


def test_a_claim_is_taken_once_and_only_its_holder_reports(questions):
    approved(questions, content="yes")
    with pytest.raises(AlreadyClaimed):
        questions.claim("c1", "made up")
    claim = questions.claim("c1")
    assert questions.claim("c1", claim.lease).expires_at > claim.expires_at
    assert questions.list(resumable=True).items == []

    questions.delete_resolved_result("c1")
    for lease in (None, "guessed é"):
        with pytest.raises(AlreadyClaimed):
            questions.claim("c1", lease)
        with pytest.raises(AlreadyClaimed):
            questions.publish_fallback_result("c1", success=True, lease=lease)
    first = questions.publish_fallback_result("c1", success=True, result=1, lease=claim.lease)
    assert questions.publish_fallback_result("c1", success=True, result=1, lease=claim.lease) == first
    with pytest.raises(AlreadyResolved):
        questions.publish_fallback_result("c1", success=True, result=2, lease=claim.lease)
    with pytest.raises(AlreadyClaimed):
        questions.claim("c1", claim.lease)


def test_a_call_does_not_run_without_its_input_or_its_answers_conditions(questions):
    approved(questions, "wiped", {"limit": 10})
    approved(questions, "removed")
    questions.delete_resolved_result("wiped")
    questions.delete_pending_fallback("removed")
    assert questions.list(resumable=True).items == []
    for id in ("wiped", "removed"):
        with pytest.raises(NotFound):
            questions.resume(id, never)


def test_an_outcome_is_delivered_also_after_both_deletions(questions):
    early, late = Calls(), Calls()
    questions.subscribe_fallback_result("c1", early)
    approved(questions, content="yes")
    questions.delete_pending_fallback("c1")
    assert (questions.get_pending_fallback("c1"), questions.get_resolved_result("c1").content) == (
        None,
        "yes",
    )
    questions.delete_resolved_result("c1")

    outcome = questions.publish_fallback_result("c1", success=False, error="Out of stock")
    questions.subscribe_fallback_result("c1", late)
    assert early.next() == late.next() == outcome == Execution(success=False, error="Out of stock")


def test_deleting_wakes_those_who_wait_for_the_outcome(store, questions):
    calls = Calls()
    for id, delete, why in [
        ("c1", lambda: questions.delete_pending_fallback("c1"), "cancel"),
        ("c2", lambda: store.sessions.delete("s1"), "deleted"),
    ]:
        park(questions, id)
        questions.subscribe_fallback_result(id, calls)
        delete()
        assert calls.next().error == why


async def test_a_run_keeps_its_lease_even_while_it_blocks_its_loop(local, configure):
    configure(LEASE_SECONDS=1.0)
    approved(local.elicitation)

    async def run(tool_input, content):
        await asyncio.sleep(0)
        time.sleep(1.3)  # noqa: ASYNC251
        return "done"

    with pytest.raises(Invalid, match="aresume"):
        local.elicitation.resume("c1", run)
    assert await local.elicitation.aresume("c1", run) == Execution(success=True, result="done")


def test_a_lapsed_lease_is_final(local, configure):
    configure(LEASE_SECONDS=0.000001)
    questions = local.elicitation
    approved(questions)
    lease = questions.claim("c1").lease
    with pytest.raises(AlreadyClaimed):
        questions.claim("c1", lease)
    with pytest.raises(AlreadyResolved):
        questions.publish_fallback_result("c1", success=True, lease=lease)
    assert questions.resume("c1", never).error == "interrupted"


def test_a_runner_killed_midway_is_interrupted_and_not_run_again(local, subject, monkeypatch):
    monkeypatch.setenv("VENDOSTORE_LEASE_SECONDS", "0.5")
    approved(local.elicitation)
    with subprocess.Popen([sys.executable, "-c", STUCK_RUNNER, subject], stdout=subprocess.PIPE) as runner:
        try:
            assert runner.stdout.readline() == b"running\n"
        finally:
            runner.kill()
    assert local.elicitation.resume("c1", never, PATIENCE) == Execution(success=False, error="interrupted")
    assert local.elicitation.list(resumable=True).items == []


def test_a_coroutine_that_nobody_awaits_is_no_success(local):
    approved(local.elicitation)
    outcome = local.elicitation.resume("c1", lambda *_: asyncio.sleep(0))
    assert not outcome.success and "aresume" in outcome.error
