"""What `Approvals` does in every framework."""

import asyncio
import json
import uuid
from datetime import timedelta

import pytest
from pydantic_ai.conversation_store import ConversationConflict

from tests.adapters.frameworks import LangGraph, LangGraphPerCall, OpenAI, Pydantic
from tests.support.waiting import wait_until
from vendostore import errors


class Desk:
    """A customer's thread and its supervisor."""

    def __init__(self, framework, store, thread_id):
        self.framework, self.store, self.name = framework, store, thread_id
        self.thread_id = framework.stored_id(store, thread_id)
        self.boss = f"boss-{thread_id}"

    def approvals(self, **options):
        return self.framework.Approvals(self.store, self.name, **{"approver": self.boss, **options})

    async def ask(self, *amounts, **options):
        await self.approvals(**options).run(
            self.framework.agent(list(amounts)), self.framework.prompt("Refund me.")
        )
        return self.pending()

    async def resume(self, *steps, **options):
        return await self.approvals().resume(self.framework.agent(*steps), **options)

    async def discard(self):
        await self.framework.discard(self.approvals())

    def pending(self):
        return self.store.elicitation.list(status="pending", session_id=self.thread_id).items

    def answer(self, call, status="accept", **more):
        answering = self.store.as_subject(self.boss).elicitation
        answering.publish_result(call.id, None, {"status": status, **more}, owner=call.subject)

    def transcript(self):
        """As text, having checked that each call has one result."""
        messages = self.store.threads.messages(self.thread_id)
        calls, results = self.framework.calls_and_results(messages)
        assert calls == results
        return json.dumps(messages)


@pytest.fixture(params=[OpenAI, Pydantic, LangGraph, LangGraphPerCall])
def framework(request):
    return request.param()


@pytest.fixture
def desk(framework, local, thread_id):
    return Desk(framework, local, thread_id)


async def test_edits_run_and_the_model_hears_of_them_and_of_reasons(framework, store, thread_id):
    desk = Desk(framework, store, thread_id)
    edited, declined, plain = await desk.ask(40, 50, 60, context=lambda _, given: f"Paid {given['euros']}.")
    assert (edited.context, edited.thread_id) == ("Paid 40.", desk.thread_id)
    assert edited.expires_at - edited.created_at == timedelta(days=7)
    with pytest.raises(errors.Forbidden):
        store.elicitation.publish_result(edited.id, None, {"status": "accept"})
    desk.answer(edited, tool_input={"euros": 10, "order": "A1"}, reason="It was used.")
    desk.answer(declined, "decline", reason="Too late.")
    assert await framework.Approvals.ready(store) == []
    desk.answer(plain)
    assert [run.thread_id for run in await framework.Approvals.ready(store)] == [thread_id]

    assert await desk.resume("Done.")
    assert sorted(framework.paid) == [10, 60]
    for told in (framework.heard(), desk.transcript()):
        assert [told.count(each) for each in ("R-10", "changed this", "It was used.", "Too late.")] == [1] * 4
    assert "R-10" in str(store.elicitation.get_fallback_result(edited.id).result)
    assert await desk.resume() is None


async def test_a_retry_after_the_model_failed_goes_on_from_the_result(desk, framework):
    (call,) = await desk.ask(40)
    desk.answer(call, reason="Just this once.")
    with pytest.raises(ConnectionError):
        await desk.resume(ConnectionError())
    assert desk.store.elicitation.get_fallback_result(call.id).success
    assert desk.store.runs.get(desk.thread_id).failures == 1
    await desk.resume("Done.")
    assert framework.paid == [40]
    assert "R-40" in framework.heard()
    assert [desk.transcript().count(each) for each in ("R-40", "Just this once.", "Done.")] == [1] * 3


async def test_of_many_callers_one_resumes_and_pauses_again(desk, framework):
    desk.answer(*await desk.ask(40), reason="Fine.")
    resumed = await asyncio.gather(*(desk.resume([50]) for _ in range(3)))
    assert (len(list(filter(None, resumed))), framework.paid) == (1, [40])
    desk.answer(*desk.pending())
    await desk.resume("Done.")
    assert framework.paid == [40, 50]
    assert [told.count("Fine.") for told in (framework.heard(), desk.transcript())] == [1, 1]


async def test_resuming_can_stream(desk, framework):
    desk.answer(*await desk.ask(40), reason="Fine.")
    async with desk.approvals().resume_streamed(framework.agent([50])):
        pass
    assert "Fine." in framework.heard()
    desk.answer(*desk.pending())
    with pytest.raises(ConnectionError):
        async with desk.approvals().resume_streamed(framework.agent(ConnectionError())):
            pass
    async with desk.approvals().resume_streamed(framework.agent("Done.")) as streamed:
        assert "Done." in str([event async for event in framework.events(streamed)])
    assert (framework.paid, desk.transcript().count("Done.")) == ([40, 50], 1)
    async with desk.approvals().resume_streamed(framework.agent()) as streamed:
        assert streamed is None


async def test_a_new_turn_is_refused_until_the_run_is_discarded(desk, framework):
    accepted, _ = await desk.ask(40, 50)
    desk.answer(accepted)
    with pytest.raises(errors.RunPaused):
        await desk.ask(60)
    await desk.discard()
    assert desk.pending() == desk.store.elicitation.list(resumable=True).items == []
    assert desk.transcript().count("withdrawn") == 2
    await desk.approvals().run(framework.agent("Hello."), framework.prompt("Never mind."))
    assert ("withdrawn" in framework.heard(), framework.paid) == (True, [])


async def test_a_discarded_run_keeps_the_result_of_a_call_that_ran(desk):
    desk.answer(*await desk.ask(40))
    with pytest.raises(ConnectionError):
        await desk.resume(ConnectionError())
    await desk.discard()
    assert "R-40" in desk.transcript()


@pytest.mark.parametrize("moment", ["pending", "answered", "running"])
async def test_a_deleted_thread_stays_deleted(desk, framework, moment):
    (call,) = await desk.ask(40)
    if moment != "pending":
        desk.answer(call)
    if moment == "running":
        framework.on_refund = lambda: desk.store.threads.delete(desk.thread_id)
    else:
        desk.store.threads.delete(desk.thread_id)
    assert await desk.resume("Done.") is None
    assert framework.paid == ([40] if moment == "running" else [])
    assert desk.store.threads.get(desk.thread_id) is None
    assert desk.pending() == desk.store.elicitation.list(resumable=True).items == []


async def test_a_thread_deleted_before_its_call_is_parked_leaves_no_question(desk):
    with pytest.raises(errors.NotFound):
        await desk.ask(40, message=lambda *_: desk.store.threads.delete(desk.thread_id) or "Pay?")
    assert desk.pending() == []


async def test_a_run_that_nobody_can_be_asked_about_does_not_block_its_thread(desk):
    with pytest.raises(errors.Invalid, match="message"):
        await desk.ask(40, 50, message=lambda _, given: "Pay?" if given["euros"] == 40 else "")
    assert (desk.pending(), desk.store.runs.get(desk.thread_id)) == ([], None)
    assert "Refund me." in desk.transcript()
    assert "may have run" not in desk.transcript()


@pytest.mark.parametrize("forgery", ["swapped", "self-approved", "rewritten"])
async def test_the_owner_cannot_get_a_call_run_that_was_not_approved(desk, framework, forgery):
    store, thread_id = desk.store, desk.thread_id
    small, large = await desk.ask(40, 9999)
    desk.answer(small)
    desk.answer(large, "decline")
    state, ids = store.runs.get(thread_id).state, [small.id, large.id]
    if forgery == "swapped":
        ids.reverse()
    elif forgery == "self-approved":
        ids[1] = "own"
        given = {"euros": 9999, "order": "A1"}
        store.elicitation.set_pending_fallback("own", thread_id, "refund", given, "Pay?", thread_id=thread_id)
        store.elicitation.publish_result("own", None, {"status": "accept"})
    else:
        state = json.loads(json.dumps(state).replace(": 40,", ": 9999,"))
        for row in store.threads.list(thread_id):
            message = json.loads(json.dumps(row.message).replace(": 40,", ": 9999,"))
            store.threads.upsert(thread_id, message, row.seq, message_id=row.id)
    lease = store.runs.claim(thread_id).lease
    store.runs.pause(thread_id, framework.Approvals.kind, state, ids, lease=lease)
    store.runs.release(thread_id, lease)
    with pytest.raises(errors.Invalid, match="another call"):
        await desk.resume("Done.")
    assert framework.paid == []


async def test_a_resumer_that_names_no_approver_is_refused(desk, framework):
    desk.answer(*await desk.ask(40))
    with pytest.raises(errors.Invalid, match="approver"):
        await desk.approvals(approver=None).resume(framework.agent("Done."))


@pytest.mark.parametrize(("editable", "offered"), [(False, False), (["other"], False), (["refund"], True)])
async def test_editing_can_be_kept_to_some_tools(desk, editable, offered):
    (call,) = await desk.ask(40, editable=editable)
    assert (call.input_schema is not None) == offered


async def test_a_tool_whose_schema_has_a_pattern_can_be_approved(desk, framework):
    framework.order_pattern = r"^A\d+$"
    desk.answer(*await desk.ask(40))
    await desk.resume("Done.")
    assert framework.paid == [40]


async def test_a_worker_replies_to_declined_runs_too_whatever_another_run_does(desk, framework, caplog):
    other = Desk(framework, desk.store, str(uuid.uuid4()))
    for each in (desk, other):
        each.answer(*await each.ask(40), "decline")

    async def resume(store, thread_id):
        if thread_id == desk.name:
            raise LookupError("no such customer")
        await other.resume("Sorry.")

    def settled():
        return desk.store.runs.get(desk.thread_id).failures and not desk.store.runs.get(other.thread_id)

    working = asyncio.create_task(framework.Approvals.work(desk.store, resume))
    await asyncio.to_thread(wait_until, settled)
    assert working.cancel()
    await asyncio.wait([working])
    assert "Sorry." in other.transcript()
    assert "no such customer" in caplog.text


@pytest.mark.parametrize(("edited", "paid"), [(50, [50]), (5000, [])])
async def test_an_edit_runs_only_if_its_approver_could_have_been_asked_for_it(desk, framework, edited, paid):
    approvals = desk.approvals(approver=lambda _, given: desk.boss if given["euros"] > 50 else None)
    await approvals.run(framework.agent([5]), framework.prompt("Refund me."))
    answer = {"status": "accept", "tool_input": {"euros": edited, "order": "A1"}}
    desk.store.elicitation.publish_result(desk.pending()[0].id, None, answer)
    await approvals.resume(framework.agent([5000]))
    assert framework.paid == paid
    assert ("needs another approver" in framework.heard()) == (not paid)
    desk.answer(*desk.pending())
    await approvals.resume(framework.agent("Done."))
    assert framework.paid == [*paid, 5000]


async def test_of_two_turns_at_once_the_refused_one_leaves_nothing(desk):
    turns = await asyncio.gather(desk.ask(40), desk.ask(50), return_exceptions=True)
    assert sum(isinstance(each, Exception) for each in turns) == 1
    desk.answer(*desk.pending())
    await desk.resume("Done.")
    assert desk.transcript().count("Refund me.") == 1


async def test_a_turn_that_cannot_be_paused_raises_the_cause_and_leaves_no_open_call(desk):
    with pytest.raises(KeyError, match="region"):
        await desk.ask(40, approver=lambda _, given: given["region"])
    # A graph saves each step as it goes, so there the call stays, with a result.
    assert desk.transcript() == "[]" or isinstance(desk.framework, LangGraph)
    assert desk.store.runs.get(desk.thread_id) is None


@pytest.mark.parametrize("framework", [OpenAI, Pydantic], indirect=True)  # A graph's `pause` takes no result.
@pytest.mark.parametrize("ending", ["resumed", "discarded"])
async def test_a_run_that_has_gone_on_cannot_be_paused_again(desk, framework, ending):
    result = await framework.run_by_hand(framework.agent([40]), desk.store, desk.thread_id)
    desk.answer(*await desk.approvals().pause(result))
    await (desk.resume("Done.") if ending == "resumed" else desk.discard())
    with pytest.raises((errors.Conflict, ConversationConflict)):
        await desk.approvals().pause(result)
    assert (desk.pending(), desk.store.runs.get(desk.thread_id)) == ([], None)


async def test_a_call_that_is_cut_off_with_its_stream_is_interrupted_not_failed(desk, framework, settings):
    settings.VENDOSTORE = {**settings.VENDOSTORE, "LEASE_SECONDS": 1}
    (call,) = await desk.ask(40)
    desk.answer(call)
    framework.bank_replies.clear()

    async def stream():
        async with desk.approvals().resume_streamed(framework.agent()):
            pass

    streaming = asyncio.create_task(stream())
    await asyncio.to_thread(wait_until, lambda: framework.paid)
    streaming.cancel()
    await asyncio.wait([streaming])
    await desk.resume("Done.")
    assert (framework.paid, desk.store.elicitation.get(call.id).run_status) == ([40], "interrupted")
    assert "may have run" in desk.transcript()


async def test_a_retry_says_that_a_call_ran_even_if_its_result_could_not_be_stored(desk, framework):
    (call,) = await desk.ask(40)
    desk.answer(call)
    desk.store.elicitation.resume(call.id, lambda *_: float("nan"))
    await desk.resume("Done.")
    assert ("The call ran, but" in framework.heard(), framework.paid) == (True, [])
