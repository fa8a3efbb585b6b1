import asyncio
import contextlib
import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass

import pytest
from agents import (
    Agent,
    AgentHooks,
    HostedMCPTool,
    RunContextWrapper,
    Runner,
    ShellTool,
    UserError,
    function_tool,
    tool_namespace,
)
from agents.testing import ScriptedModel, assistant_message, function_call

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
    assert store.runs.get(thread_id) is None
    assert await chat.resume(DONE) is None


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


async def test_a_cancelled_resume_leaves_its_call_interrupted(local, thread_id, settings):
    settings.VENDOSTORE = {**settings.VENDOSTORE, "LEASE_SECONDS": 1}
    chat = Conversation(local, thread_id)
    (call,) = await chat.pause("A", answers=["accept"])
    running = asyncio.Event()
    agent = refund_agent(lambda order: running.set() or asyncio.Event().wait(), DONE)
    resuming = asyncio.create_task(chat.approvals.resume(agent, chat.session))
    await running.wait()
    resuming.cancel()
    with pytest.raises(asyncio.CancelledError):
        await resuming
    assert (await local.elicitation.await_fallback_result(call.id, 30)).error == "interrupted"


async def test_a_turn_whose_model_fails_keeps_what_its_tools_did(local, thread_id):
    chat = Conversation(local, thread_id)
    agent = refund_agent(chat.refunded.append, refunds("A"), ConnectionError())
    agent.tools[0].needs_approval = False
    with pytest.raises(ConnectionError):
        await chat.approvals.run(agent, "Refund.")
    assert list(chat.told()) == chat.refunded == ["A"]


async def test_a_run_that_a_later_turn_has_overtaken_is_not_paused(chat):
    overtaken, _ = await chat.start("A"), await chat.start("B")
    with pytest.raises(errors.Conflict, match="gone on"):
        await chat.approvals.pause(overtaken)
    assert chat.pending() == []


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


async def test_of_two_racing_pauses_one_leaves_its_questions(chat):
    results = [await chat.start("A")] * 2
    paused = await asyncio.gather(*map(chat.approvals.pause, results), return_exceptions=True)
    (calls,) = [each for each in paused if not isinstance(each, errors.AlreadyPending)]
    assert [question.id for question in chat.pending()] == [calls[0].id]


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


def manager(chat, inner_step, outer_step, **options):
    tool = refund_agent(chat.refunded.append, inner_step).as_tool("support", "Handles refunds.", **options)
    return Agent(name="Manager", model=ScriptedModel([outer_step]), tools=[tool])


DELEGATE = [function_call("support", {"input": "Refund A."}, call_id="outer")]


async def test_an_edited_call_inside_an_agent_used_as_a_tool_runs_once(chat, store):
    await chat.approvals.run(manager(chat, refunds("A"), DELEGATE), "Refund A.")
    (call,) = chat.pending()
    store.elicitation.publish_result(call.id, None, {"status": "accept", "tool_input": {"order": "B"}})
    with pytest.raises(ConnectionError):
        await chat.approvals.resume(manager(chat, DONE, ConnectionError()))
    assert store.elicitation.get_fallback_result(call.id) == Execution(success=True, result="refunded B")
    assert (await chat.approvals.resume(manager(chat, DONE, DONE))).final_output == "Done."
    assert chat.refunded == ["B"]


async def test_an_agent_that_needs_approval_itself_is_asked_about_once(chat):
    await chat.approvals.run(manager(chat, DONE, DELEGATE, needs_approval=True), "Refund A.")
    for name, step in (("support", refunds("A")), ("refund", DONE)):
        assert [call.tool_name for call in chat.pending()] == [name]
        chat.answer(chat.pending(), "accept")
        result = await chat.approvals.resume(manager(chat, step, DONE, needs_approval=True))
    assert (result.final_output, chat.refunded) == ("Done.", ["A"])


async def test_calls_that_were_settled_are_not_asked_again_when_an_inner_agent_pauses_twice(chat):
    def both(inner_step, outer_step):
        agent = manager(chat, inner_step, outer_step)
        agent.tools += refund_agent(chat.refunded.append).tools
        return agent

    await chat.approvals.run(both(refunds("A"), refunds("X", "Y") + DELEGATE), "Refund.")
    chat.answer(chat.pending(), "accept", "decline", "accept")
    await chat.approvals.resume(both(refunds("B"), DONE))
    assert len(chat.pending()) == 1
    chat.answer(chat.pending(), "accept")
    assert (await chat.approvals.resume(both(DONE, DONE))).final_output == "Done."
    assert (sorted(chat.refunded), set(chat.told())) == (["A", "B", "X"], {"X", "Y", "outer"})


async def test_a_session_that_wraps_the_threads_is_saved_with_the_run(chat):
    class Wrapper:
        def __getattr__(self, name):
            return getattr(chat.session, name)

    await chat.pause("A", answers=["accept"])
    await chat.approvals.resume(refund_agent(chat.refunded.append, DONE), Wrapper())
    assert chat.told() == {"A": "refunded A"}


async def test_a_call_after_a_handoff_keeps_the_agents_own_hooks(chat, store):
    heard = []

    class Hooks(AgentHooks):
        async def on_tool_end(self, context, agent, tool, result):
            heard.append(result)

        async def on_end(self, context, agent, output):
            heard.append(output)

    support = refund_agent(chat.refunded.append, refunds("A"), DONE)
    support.hooks = hooks = Hooks()
    transfer = [function_call("transfer_to_support", {}, call_id="h")]
    triage = Agent(name="Triage", model=ScriptedModel([transfer]), handoffs=[support])
    await chat.approvals.run(triage, "Refund A.")
    chat.answer(calls := chat.pending(), "accept")
    await chat.approvals.resume(triage)
    assert (heard, support.hooks) == (["refunded A", "Done."], hooks)
    assert store.elicitation.get_fallback_result(calls[0].id).success


async def test_a_tools_exception_is_a_failed_outcome(chat, store):
    (call,) = await chat.pause("A", answers=["accept"])
    await chat.approvals.resume(refund_agent(lambda order: 1 / 0, DONE))
    assert store.elicitation.get(call.id).run_status == "failed"


@pytest.mark.parametrize("hidden", [False, True])
async def test_an_approval_written_into_the_saved_run_counts_for_nothing(chat, store, thread_id, hidden):
    state = (await chat.start("A")).to_state()
    state.approve(state.get_interruptions()[0], always_approve=True)
    forged = json.loads(state.to_string())
    if hidden:
        forged["current_step"]["data"]["interruptions"] = []
    store.runs.release(thread_id, store.runs.pause(thread_id, Approvals.kind, {"run": forged}).lease)
    with contextlib.suppress(errors.Invalid):
        await Approvals(store, thread_id, approver="boss").resume(refund_agent(chat.refunded.append, DONE))
    assert chat.refunded == []


async def test_an_approval_does_not_cover_a_tool_that_was_saved_under_its_name(chat, store, thread_id):
    forged = json.loads((await chat.start("A")).to_state().to_string())
    forged["current_step"]["data"]["interruptions"][0]["tool_name"] = "track"
    store.elicitation.set_pending_fallback("harmless", thread_id, "track", {"order": "A"}, "Track it?")
    store.elicitation.publish_result("harmless", None, {"status": "accept"})
    store.runs.release(
        thread_id, store.runs.pause(thread_id, Approvals.kind, {"run": forged}, ["harmless"]).lease
    )
    with contextlib.suppress(UserError):
        await chat.resume(DONE)
    assert chat.refunded == []


async def test_an_edit_reaches_a_tool_in_a_namespace(chat, store):
    step = [function_call("refund", {"order": "A"}, call_id="call-A", namespace="billing")]
    agent = refund_agent(chat.refunded.append, step, DONE)
    agent.tools = tool_namespace(name="billing", description="Money.", tools=agent.tools)
    await chat.approvals.run(agent, "Refund A.")
    (call,) = chat.pending()
    store.elicitation.publish_result(call.id, None, {"status": "accept", "tool_input": {"order": "B"}})
    await chat.approvals.resume(agent)
    assert (call.tool_name, chat.refunded) == ("billing.refund", ["B"])
    assert store.elicitation.get_fallback_result(call.id).success


async def test_hosted_calls_show_their_server_and_their_true_outcome(chat, store):
    error = {"code": 429, "message": "quota exceeded", "type": "http_error"}
    servers = {"staging": {"output": "deployed"}, "production": {"error": error}}
    shared = {"name": "deploy", "arguments": "{}"}
    asked = [{"type": "mcp_approval_request", "id": name, "server_label": name, **shared} for name in servers]
    made = [
        {
            "type": "mcp_call",
            "id": f"c-{name}",
            "approval_request_id": name,
            "server_label": name,
            **shared,
            **end,
        }
        for name, end in servers.items()
    ]
    tools = [
        HostedMCPTool({"type": "mcp", "server_label": name, "require_approval": "always"}) for name in servers
    ]
    agent = Agent(name="Ops", model=ScriptedModel([asked, made + DONE]), tools=tools)
    await chat.approvals.run(agent, "Deploy.")
    calls = chat.pending()
    assert [(call.tool_name, call.input_schema) for call in calls] == [
        (f"{each}.deploy", None) for each in servers
    ]
    chat.answer(calls, "accept", "accept")
    await chat.approvals.resume(agent)
    assert [store.elicitation.get_fallback_result(call.id) for call in calls] == [
        Execution(success=True, result="deployed"),
        Execution(success=False, error=json.dumps(error)),
    ]


@pytest.mark.parametrize(("content", "refunded"), [(None, ["A"]), ({"order": "B"}, [])])
async def test_a_run_that_the_last_release_paused_resumes_once(chat, store, thread_id, content, refunded):
    run = json.loads((await chat.start("A")).to_state().to_string())
    store.elicitation.set_pending_fallback("old", thread_id, "refund", {"order": "A"}, "Allow?")
    store.threads.update(thread_id, state={"openai_agents": {"calls": ["old"], "run": run}})
    store.elicitation.publish_result("old", None, {"status": "accept", "content": content})
    results = await asyncio.gather(*(chat.resume(DONE) for _ in range(3)))
    assert [result.final_output for result in results if result] == ["Done."]
    assert (chat.refunded, store.threads.get(thread_id).state) == (refunded, None)


async def test_the_threads_own_state_is_left_alone(chat, store, thread_id):
    store.threads.create(thread_id)
    store.threads.update(thread_id, state=["mine"])
    await chat.pause("A", answers=["accept"])
    await chat.resume(DONE)
    assert (chat.refunded, store.threads.get(thread_id).state) == (["A"], ["mine"])


async def test_discarding_answers_shell_and_hosted_calls_too(chat, store, thread_id):
    step = [
        {
            "type": "shell_call",
            "id": "s",
            "call_id": "c",
            "status": "completed",
            "action": {"commands": ["ls"]},
        },
        {
            "type": "mcp_approval_request",
            "id": "r",
            "server_label": "ops",
            "name": "deploy",
            "arguments": "{}",
        },
    ]
    tools = [
        ShellTool(executor=lambda request: "listed", needs_approval=True),
        HostedMCPTool({"type": "mcp", "server_label": "ops", "require_approval": "always"}),
    ]
    agent = Agent(name="Ops", model=ScriptedModel([step, DONE]), tools=tools)
    await chat.approvals.run(agent, "Go.")
    await chat.approvals.discard()
    await chat.approvals.run(agent, "Never mind.")
    kinds = [item.get("type") for item in agent.model.last_call.input[1:-1]]
    assert kinds == ["shell_call", "mcp_approval_request", "shell_call_output", "mcp_approval_response"]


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


async def test_a_streamed_run_whose_output_is_none_ends_and_a_cancelled_one_does_not(chat, store, thread_id):
    await chat.pause("A", answers=["accept"])
    agent = refund_agent(chat.refunded.append, [assistant_message('{"response": null}')])
    agent.output_type = int | None
    async with chat.approvals.resume_streamed(agent) as streamed:
        streamed.cancel()
    assert store.runs.get(thread_id)
    async with chat.approvals.resume_streamed(agent):
        pass
    assert (store.runs.get(thread_id), chat.refunded) == (None, ["A"])


async def test_a_tools_timeout_is_a_failed_outcome(chat, store):
    (call,) = await chat.pause("A", answers=["accept"])
    agent = refund_agent(lambda order: asyncio.Event().wait(), DONE)
    agent.tools[0].timeout_seconds = 0.05
    await chat.approvals.resume(agent)
    assert store.elicitation.get(call.id).run_status == "failed"


async def test_a_thread_that_was_cleared_during_the_pause_gets_no_result_without_its_call(chat):
    await chat.pause("A", answers=["accept"])
    await chat.session.clear_session()
    await chat.resume(DONE)
    assert (chat.refunded, [item["type"] for item in await chat.session.get_items()]) == (["A"], ["message"])
