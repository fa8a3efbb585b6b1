"""The rule by which subjects share a worker."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vendostore.contract.errors import Busy
from vendostore.core.http import turns
from vendostore.core.http.turns import Budget, Turns


def places_taken(lane, subject):
    return sum(lane.ask(subject) is None for _ in range(20))


def test_each_subject_gets_half_of_what_is_left():
    lane = Turns(8, "calls")
    assert [places_taken(lane, subject) for subject in "abcde"] == [4, 2, 1, 1, 0]


def test_subjects_take_turns_however_long_ones_queue_is():
    lane, order = Turns(1, "calls"), []
    assert lane.ask("first") is None
    for subject in "aaaabbc":
        lane.ask(subject).add_done_callback(lambda _, subject=subject: order.append(subject))
    lane.give_back("first")
    for index in range(6):
        lane.give_back(order[index])
    assert "".join(order) == "abcabaa"


@given(
    st.integers(1, 6), st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["ask", "end", "leave"])))
)
def test_no_place_is_lost_or_given_twice(places, steps):
    lane, holders, tickets = Turns(places, "calls"), [], []
    for subject, step in steps:
        if step == "ask" and (ticket := lane.ask(subject)):
            ticket.add_done_callback(
                lambda done, subject=subject: done.cancelled() or holders.append(subject)
            )
            tickets.append(ticket)
        elif step == "ask":
            holders.append(subject)
        elif step == "end" and holders:
            lane.give_back(holders.pop(0))
        elif tickets:
            tickets[-1].cancel()
        assert len(holders) <= places
    while holders:
        lane.give_back(holders.pop())
    assert all(ticket.done() for ticket in tickets)
    assert [lane.ask(number) is None for number in range(places + 1)] == [True] * places + [False]


async def test_a_long_wait_ends_in_503_and_loses_no_place(monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE_SECONDS", 0.01)
    lane = Turns(1, "calls")
    await lane.take("busy")
    refusals = await asyncio.gather(lane.take("busy"), lane.take("other"), return_exceptions=True)
    assert [(each.http_status, each.details["retry_after"]) for each in refusals] == [(503, 1)] * 2
    lane.give_back("busy")
    assert lane.ask("other") is None


def test_past_its_share_of_a_budget_a_subject_is_refused_at_once():
    budget = Budget(100, "bytes")
    budget.add("busy", 50)
    with pytest.raises(Busy, match="This subject has too many bytes") as refusal:
        budget.require_room("busy")
    assert refusal.value.http_status == 429
    assert budget.has_room("other")


@pytest.mark.parametrize("is_quick", [True, False])
async def test_a_queue_stands_still_for_a_quiet_subjects_call_but_only_briefly(is_quick):
    lane = Turns(2, "calls")
    await lane.take("busy")
    ticket = lane.ask("busy")
    await lane.take("quiet")
    lane.give_back("busy")
    assert not ticket.done()
    if is_quick:
        lane.give_back("quiet")
        assert ticket.done()
    await asyncio.wait_for(asyncio.wrap_future(ticket), 5)
