import asyncio
import os
import subprocess
import sys
from dataclasses import asdict, dataclass

import pytest
from agents import Agent, RunContextWrapper, Runner, ShellTool, UserError, function_tool
from agents.testing import ScriptedModel, function_call

from tests.adapters import refunds as refunds_program
from tests.adapters.refunds import DONE, refund_agent, refunds
from tests.support.servers import ROOT, make_key
from vendostore import errors
from vendostore.adapters.openai_agents import Approvals, VendostoreSession
from vendostore.contract.elicitation import Execution


class Conversation:
    """Each step builds its agent anew, as another process would."""

    def __init__(self, store, thread_id):
        self.store, self.thread_id = store, thread_id
        self.session = VendostoreSession(store, thread_id)
        self.approvals = Approvals(store, thread_id)
        self.refunded = []

    async def start(self, *orders):
        agent = refund_agent(self.refunded.append, refunds(*orders))
        return await Runner.run(agent, "Refund them.", session=self.session)

    async def pause(self, *orders, answers=()):
        calls = await self.approvals.pause(await self.start(*orders))
        self.answer(calls, *answers)
        return calls

    def answer(self, calls, *statuses):
        for call, status in zip(calls, statuses, strict=False):
            self.store.elicitation.publish_result(call.id, None, {"status": status})

    async def resume(self, *steps, **options):
        return await self.approvals.resume(
            refund_agent(self.refunded.append, *steps), self.session, **options
        )

    def told(self):
        """The tool results in the transcript, by order."""
        outputs = [item for item in self.store.threads.messages(self.thread_id) if "output" in item]
        told = {item["call_id"].removeprefix("call-"): item["output"] for item in outputs}
        assert len(told) == len(outputs)
        return told

    def pending(self):
        return self.store.elicitation.list(status="pending").items


@pytest.fixture
def chat(store, thread_id):
    return Conversation(store, thread_id)


async def test_a_run_waits_for_every_answer_and_runs_only_what_was_accepted(chat, store, thread_id):
    calls = await chat.pause("A", "B", "C", "D", answers=["accept", "decline", "cancel"])
    assert [(call.session_id, call.tool_name, call.tool_input) for call in calls] == [
        (thread_id, "refund", {"order": order}) for order in "ABCD"
    ]
    with pytest.raises(TimeoutError):
        await chat.resume(DONE, timeout=0)
    assert chat.refunded == []

    resuming = asyncio.create_task(chat.resume(DONE))
    chat.answer(calls[3:], "accept")
    assert (await resuming).final_output == "Done."
    assert sorted(chat.refunded) == ["A", "D"]
    told = chat.told()
    assert (told["A"], told["D"]) == ("refunded A", "refunded D")
    assert "declined" in told["B"]
    assert "withdrawn" in told["C"]
    assert store.elicitation.get_fallback_result(calls[3].id) == Execution(success=True, result="refunded D")
    assert store.threads.get(thread_id).state is None
    assert await chat.resume(DONE) is None


async def test_one_calls_approval_cannot_be_used_for_another(chat, store, thread_id):
    await chat.pause("A", "B", answers=["decline", "accept"])
    state = store.threads.get(thread_id).state
    state["openai_agents"]["calls"].reverse()
    store.threads.update(thread_id, state=state)
    with pytest.raises(errors.Invalid, match="another call"):
        await chat.resume(DONE)
    assert chat.refunded == []


async def test_two_processes_resume_a_run_once(local, server, subject, thread_id):
    chat = Conversation(local, thread_id)
    calls = await chat.pause("A", "B", "C", answers=["accept", "decline"])
    assert [call.id for call in local.elicitation.list(resumable=True).items] == [calls[0].id]

    environment = {**os.environ, "KEY": await asyncio.to_thread(make_key, subject, ["read", "write"])}

    def start(*url):
        command = [sys.executable, "-m", refunds_program.__name__, subject, thread_id, *url]
        return subprocess.Popen(command, env=environment, cwd=ROOT, stdout=subprocess.PIPE, text=True)

    with start() as first, start(server.url) as second:
        try:
            assert [each.stdout.readline() for each in (first, second)] == ["ready\n"] * 2
            chat.answer(calls[2:], "accept")
            printed = sorted(sorted(each.communicate(timeout=60)[0].splitlines()) for each in (first, second))
        finally:
            first.kill()
            second.kill()
    assert printed == [["Done.", "refunding A", "refunding C"], ["taken"]]
    assert set(chat.told()) == {"A", "B", "C"}
    assert local.elicitation.list(resumable=True).items == []


@pytest.mark.parametrize("answers", [["accept", "accept"], ["decline", "accept"], ["decline", "decline"]])
async def test_of_many_callers_one_resumes(chat, answers):
    await chat.pause("A", "B", answers=answers)
    results = await asyncio.gather(*(chat.resume(DONE) for _ in range(4)))
    assert [result.final_output for result in results if result] == ["Done."]
    assert len(chat.refunded) == answers.count("accept")
    assert set(chat.told()) == {"A", "B"}


async def test_a_resumed_run_that_needs_more_approval_pauses_again(chat):
    await chat.pause("A", answers=["accept"])
    assert (await chat.resume(refunds("B"))).interruptions
    assert chat.refunded == ["A"]
    chat.answer(chat.pending(), "accept")
    assert (await chat.resume(DONE)).final_output == "Done."
    assert chat.refunded == ["A", "B"]
    assert chat.told() == {"A": "refunded A", "B": "refunded B"}


async def test_an_expired_question_is_a_refusal(chat, store, thread_id):
    approvals = Approvals(store, thread_id, ttl_seconds=0.05, message=lambda _, args: f"Pay {args['order']}?")
    (call,) = await approvals.pause(await chat.start("A"))
    assert call.message == "Pay A?"
    await chat.resume(DONE)
    assert chat.refunded == []
    assert "in time" in chat.told()["A"]


@pytest.mark.parametrize("deleted", ["call", "session"])
async def test_a_deleted_approval_does_not_run(chat, store, thread_id, deleted):
    (call,) = await chat.pause("A", answers=["accept"])
    if deleted == "call":
        store.elicitation.delete_pending_fallback(call.id)
    else:
        store.sessions.delete(thread_id)
    await chat.resume(DONE, timeout=20)
    assert chat.refunded == []
    assert "withdrawn" in chat.told()["A"]


async def test_a_call_whose_runner_died_is_not_run_again_and_the_run_goes_on(local, thread_id, settings):
    chat = Conversation(local, thread_id)
    calls = await chat.pause("A", "B", answers=["accept", "accept"])
    usual = settings.VENDOSTORE
    settings.VENDOSTORE = {**usual, "LEASE_SECONDS": 0.05}
    local.elicitation.claim(calls[0].id)
    settings.VENDOSTORE = usual
    assert (await chat.resume(DONE)).final_output == "Done."
    assert chat.refunded == ["B"]
    assert "may have run" in chat.told()["A"]


async def test_a_run_that_fails_after_its_tools_keeps_their_results_and_is_not_repeated(chat, store):
    (call,) = await chat.pause("A", answers=["accept"])
    with pytest.raises(ConnectionError):
        await chat.resume(ConnectionError("the model is down"))
    assert "may have run" in store.elicitation.get_fallback_result(call.id).error
    assert await chat.resume(DONE) is None
    assert chat.refunded == ["A"]
    assert chat.told() == {"A": "refunded A"}


async def test_a_cancelled_resume_reports_its_calls(chat, store):
    (call,) = await chat.pause("A", answers=["accept"])
    running = asyncio.Event()
    agent = refund_agent(lambda order: running.set() or asyncio.Event().wait(), DONE)
    resuming = asyncio.create_task(chat.approvals.resume(agent, chat.session))
    await running.wait()
    resuming.cancel()
    with pytest.raises(asyncio.CancelledError):
        await resuming
    assert "may have run" in store.elicitation.get_fallback_result(call.id).error


async def test_a_mistaken_resume_leaves_the_run_paused(chat):
    await chat.pause("A", answers=["accept"])
    with pytest.raises(TypeError, match="max_turn"):
        await chat.resume(DONE, max_turn=3)
    with pytest.raises(UserError):
        await chat.approvals.resume(Agent(name="Another"), chat.session)
    await chat.resume(DONE)
    assert chat.refunded == ["A"]


async def test_a_new_title_during_the_wait_does_not_stop_the_resume(chat, store, thread_id):
    def retitle(context):
        store.threads.update(thread_id, title="Refunds")
        return context

    agent = refund_agent(chat.refunded.append, refunds("A"), DONE)
    approvals = Approvals(store, thread_id, context_deserializer=retitle)
    chat.answer(await approvals.pause(await Runner.run(agent, "Refund.", context={"a": 1})), "accept")
    assert (await approvals.resume(agent, None)).final_output == "Done."
    assert store.threads.get(thread_id).title == "Refunds"


async def test_a_paused_run_is_not_overwritten_until_it_is_discarded(chat):
    first = await chat.pause("A")
    second = await chat.start("B")
    with pytest.raises(errors.AlreadyPending, match="discard"):
        await chat.approvals.pause(second)
    assert [question.id for question in chat.pending()] == [first[0].id]
    await chat.approvals.discard()
    assert chat.pending() == []
    assert len(await chat.approvals.pause(second)) == 1


async def test_of_two_racing_pauses_one_leaves_its_questions(chat):
    results = [await chat.start("A"), await chat.start("B")]
    paused = await asyncio.gather(*map(chat.approvals.pause, results), return_exceptions=True)
    (calls,) = [each for each in paused if not isinstance(each, errors.AlreadyPending)]
    assert [question.id for question in chat.pending()] == [calls[0].id]


async def test_other_state_is_left_alone(chat, store, thread_id):
    store.threads.create(thread_id)
    store.threads.update(thread_id, state=["mine"])
    with pytest.raises(errors.AlreadyPending):
        await chat.pause("A")
    await chat.approvals.discard()
    assert await chat.resume() is None
    assert store.threads.get(thread_id).state == ["mine"]


async def test_a_finished_run_is_not_paused(chat, store, thread_id):
    assert await chat.approvals.pause(await Runner.run(refund_agent(None, DONE), "Hello.")) == []
    assert store.threads.get(thread_id) is None


@dataclass
class Customer:
    name: str


async def test_a_streamed_run_with_no_session_keeps_its_context(chat, store, thread_id):
    @function_tool(needs_approval=True)
    def greet(wrapper: RunContextWrapper[Customer]) -> str:
        return f"Hello, {wrapper.context.name}"

    model = ScriptedModel([[function_call("greet", {}, call_id="c")], DONE])
    agent = Agent(name="Host", model=model, tools=[greet])
    streamed = Runner.run_streamed(agent, "Greet me.", context=Customer("Zoë"))
    async for _ in streamed.stream_events():
        pass
    approvals = Approvals(
        store, thread_id, context_serializer=asdict, context_deserializer=lambda saved: Customer(**saved)
    )
    chat.answer(await approvals.pause(streamed), "accept")
    await approvals.resume(agent, None)
    assert model.last_call.input[-1]["output"] == "Hello, Zoë"


async def test_an_approval_inside_an_agent_used_as_a_tool(chat):
    def manager(inner_step, outer_step):
        tool = refund_agent(chat.refunded.append, inner_step).as_tool("support", "Handles refunds.")
        return Agent(name="Manager", model=ScriptedModel([outer_step]), tools=[tool])

    delegate = [function_call("support", {"input": "Refund A."}, call_id="outer")]
    result = await Runner.run(manager(refunds("A"), delegate), "Refund A.", session=chat.session)
    chat.answer(await chat.approvals.pause(result), "accept")
    assert (await chat.approvals.resume(manager(DONE, DONE), chat.session)).final_output == "Done."
    assert chat.refunded == ["A"]


async def test_a_shell_call_shows_its_commands(chat):
    action = {"commands": ["make clean"]}
    step = [{"type": "shell_call", "id": "s", "call_id": "c", "status": "completed", "action": action}]
    shell = ShellTool(executor=lambda request: "cleaned", needs_approval=True)
    agent = Agent(name="Coder", model=ScriptedModel([step, DONE]), tools=[shell])
    (call,) = await chat.approvals.pause(await Runner.run(agent, "Clean up."))
    assert call.tool_input["action"]["commands"] == ["make clean"]
    chat.answer([call], "accept")
    await chat.approvals.resume(agent, None)
    assert "cleaned" in str(chat.store.elicitation.get_fallback_result(call.id).result)


@pytest.mark.parametrize("arguments", ['{"order": ', '{"order": NaN}'])
async def test_arguments_that_are_not_json_are_shown_as_text(chat, arguments):
    agent = refund_agent(None, [function_call("refund", arguments, call_id="c")])
    (call,) = await chat.approvals.pause(await Runner.run(agent, "Refund."))
    assert call.tool_input == arguments


async def test_an_accept_with_content_that_nothing_would_act_on_is_refused(chat, store):
    (call,) = await chat.pause("A")
    with pytest.raises(errors.Invalid, match="order"):
        store.elicitation.publish_result(call.id, None, {"status": "accept", "content": {"order": "B"}})
    assert [question.id for question in chat.pending()] == [call.id]
