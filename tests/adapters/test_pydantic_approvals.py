import asyncio

import pytest
from pydantic_ai import Agent, CallDeferred, DeferredToolRequests, ModelRetry, Tool
from pydantic_ai.messages import ToolCallPart, ToolReturnPart
from pydantic_ai.models.test import TestModel

from tests.adapters.pydantic_models import parts, scripted
from tests.support.waiting import wait_until
from vendostore import errors
from vendostore.adapters.pydantic_ai import InboxApprovals
from vendostore.contract.elicitation import Execution


def refunds(*amounts):
    return [ToolCallPart("refund", {"euros": amount}, f"call-{at}") for at, amount in enumerate(amounts)]


@pytest.fixture
def paid():
    return []


@pytest.fixture
def start(store, paid):
    def refund(euros: int) -> dict:
        if euros < 0:
            raise ModelRetry("Give a positive amount.")
        if euros == 13:
            raise LookupError("no such account")
        paid.append(euros)
        return {"paid": (euros, "EUR")}

    def start(*steps, **options):
        approvals = InboxApprovals(store, "s1", **options)
        tools = [Tool(refund, requires_approval=True)]
        agent = Agent(scripted(*steps, "Done."), tools=tools, capabilities=[approvals])
        return asyncio.create_task(agent.run("Refund them."))

    return start


async def pending(store, count):
    def parked():
        questions = store.elicitation.list(status="pending").items
        return len(questions) == count and [question.id for question in questions]

    return await asyncio.to_thread(wait_until, parked)


def answer(store, ids, *statuses):
    for id, status in zip(ids, statuses, strict=True):
        store.elicitation.publish_result(id, None, {"status": status})


def returns(result):
    return sorted(parts(result.all_messages(), ToolReturnPart), key=lambda part: part.tool_call_id)


async def test_only_accepted_calls_run_and_the_model_is_told_why(store, start, paid):
    running = start(refunds("10", 20, 30))
    ids = await pending(store, 3)
    call = store.elicitation.get_pending_fallback(ids[0])
    # The validated input, where the model sent a string.
    assert (call.session_id, call.tool_name, call.tool_input) == ("s1", "refund", {"euros": 10})
    answer(store, ids, "accept", "decline", "cancel")
    result = await running

    assert (result.output, paid) == ("Done.", [10])
    accepted, declined, cancelled = returns(result)
    assert accepted.content == {"paid": (10, "EUR")}
    assert accepted.answered_by == store.elicitation.get(ids[0]).answered_by
    assert "declined" in declined.content
    assert "withdrawn" in cancelled.content
    outcome = store.elicitation.get_fallback_result(ids[0])
    assert outcome == Execution(success=True, result={"paid": [10, "EUR"]})
    assert store.elicitation.list(resumable=True).items == []


async def test_an_approval_does_not_cover_the_same_call_again(store, start, paid):
    for status in ("accept", "decline"):
        running = start(refunds(10))
        answer(store, await pending(store, 1), status)
        await running
    assert paid == [10]


async def test_an_expired_question_is_a_refusal(store, start, paid):
    result = await start(refunds(10), ttl_seconds=0.05, message=lambda _, args: f"Pay {args['euros']}?")
    assert paid == []
    assert "in time" in returns(result)[0].content
    assert store.elicitation.list().items[0].message == "Pay 10?"


async def test_a_call_that_another_worker_ran_is_not_run_again(store, start, paid):
    running = start(refunds(10, 20))
    first, second = await pending(store, 2)
    answer(store, [first], "accept")
    store.elicitation.resume(first, lambda tool_input, content: "paid elsewhere")
    answer(store, [second], "accept")
    assert returns(await running)[0].content == "paid elsewhere"
    assert paid == [20]


async def test_deleting_the_session_withdraws_even_an_accepted_call(store, start, paid):
    running = start(refunds(10, 20))
    answer(store, (await pending(store, 2))[:1], "accept")
    store.sessions.delete("s1")
    assert ["withdrawn" in part.content for part in returns(await running)] == [True, True]
    assert paid == []


async def test_a_deletion_just_before_the_wait_begins_is_a_refusal(store, start, paid, monkeypatch):
    wait = store.elicitation.await_result

    async def delete_then_wait(id, timeout):
        await store.sessions.adelete("s1")
        return await wait(id, timeout)

    monkeypatch.setattr(store.elicitation, "await_result", delete_then_wait)
    assert "withdrawn" in returns(await start(refunds(10)))[0].content
    assert paid == []


async def test_a_tools_exceptions_reach_the_agent_and_the_outcome(store, start):
    running = start(refunds(-1), refunds(13))
    for _ in range(2):
        answer(store, await pending(store, 1), "accept")
    with pytest.raises(LookupError, match="no such account"):
        await running
    retried, failed = (store.elicitation.get_fallback_result(q.id) for q in store.elicitation.list().items)
    assert "positive" in retried.error
    assert failed.error == "LookupError: no such account"


async def test_a_cancelled_run_withdraws_its_calls(store, start):
    running = start(refunds(10, 20))
    answer(store, (await pending(store, 2))[:1], "accept")
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert store.elicitation.list(status="pending").items == []
    assert store.elicitation.list(resumable=True).items == []


async def test_a_step_that_cannot_be_parked_whole_leaves_no_question(store, start):
    with pytest.raises(errors.Invalid, match="message"):
        await start(refunds(10, 20), message=lambda _, args: "Pay?" if args["euros"] == 10 else None)
    assert [question.status for question in store.elicitation.list().items] == ["cancel"]


async def test_a_streamed_run_waits_too(store):
    async def stream():
        tools = [Tool(lambda: "paid", name="refund", requires_approval=True)]
        agent = Agent(TestModel(), tools=tools, capabilities=[InboxApprovals(store, "s1")])
        async with agent.run_stream("Refund it.") as streamed:
            return await streamed.get_output()

    streaming = asyncio.create_task(stream())
    answer(store, await pending(store, 1), "accept")
    assert await streaming == '{"refund":"paid"}'


async def test_ordinary_and_external_calls_are_left_alone(store):
    def clock() -> str:
        return "noon"

    def render() -> str:
        raise CallDeferred

    agent = Agent(
        scripted([ToolCallPart("clock"), ToolCallPart("render")]),
        tools=[clock, render],
        output_type=[str, DeferredToolRequests],
        capabilities=[InboxApprovals(store, "s1")],
    )
    result = await agent.run("Go.")
    assert [call.tool_name for call in result.output.calls] == ["render"]
    assert [part.content for part in returns(result)] == ["noon"]
    assert store.elicitation.list().items == []


async def test_an_accept_with_content_that_nothing_would_act_on_is_refused(store, start, paid):
    running = start(refunds(40))
    ids = await pending(store, 1)
    with pytest.raises(errors.Invalid, match="euros"):
        store.elicitation.publish_result(ids[0], None, {"status": "accept", "content": {"euros": 10}})
    answer(store, ids, "decline")
    assert ((await running).output, paid) == ("Done.", [])


async def test_an_edit_runs_and_the_model_hears_of_it(store, start, paid):
    running = start(refunds(40))
    (id,) = await pending(store, 1)
    store.elicitation.publish_result(id, None, {"status": "accept", "tool_input": {"euros": 10}})
    assert '{"euros": 10}' in returns(await running)[0].content[1]
    assert paid == [10]


async def test_an_edit_that_the_tool_refuses_uses_up_its_approval(store, paid):
    def even(ctx, euros):
        if euros % 2:
            raise ModelRetry("Give an even amount.")

    def refund(euros: int) -> None:
        paid.append(euros)

    tools = [Tool(refund, requires_approval=True, args_validator=even)]
    agent = Agent(scripted(refunds(40), "Done."), tools=tools, capabilities=[InboxApprovals(store, "s1")])
    running = asyncio.create_task(agent.run("Refund."))
    (id,) = await pending(store, 1)
    store.elicitation.publish_result(id, None, {"status": "accept", "tool_input": {"euros": 11}})
    await running
    assert (paid, store.elicitation.get(id).run_status) == ([], "failed")


async def test_a_retry_takes_over_the_question_of_a_run_that_died(store, start, paid):
    store.elicitation.set_pending_fallback("left", "s1", "refund", {"euros": 10}, "Allow?")
    running = start(refunds(10, 10))
    ids = await pending(store, 2)
    answer(store, ids, "accept", "decline")
    await running
    assert (ids[0], paid, len(store.elicitation.list().items)) == ("left", [10], 2)
