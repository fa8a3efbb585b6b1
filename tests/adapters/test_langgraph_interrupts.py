"""What `Approvals` does only in LangGraph. `test_paused_runs.py` has the rest."""

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

from tests.adapters.frameworks import LangGraph
from tests.adapters.graphs import chat, on, texts
from tests.adapters.test_langgraph_saver import Cipher
from tests.adapters.test_paused_runs import Desk
from tests.operations.subjects import exported
from vendostore.adapters.langgraph import Approvals, VendostoreSaver
from vendostore.contract.errors import Invalid
from vendostore.core.db import borrowing, rows

HELLO = {"messages": ["Hello"]}


class Address(BaseModel):
    city: str


def inside_a_graph(inner, store):
    builder = StateGraph(MessagesState).add_node("inner", inner)
    return builder.add_edge(START, "inner").compile(VendostoreSaver(store))


def answer(store, status="accept", **more):
    (question,) = store.elicitation.list(status="pending").items
    store.elicitation.publish_result(question.id, None, {"status": status, **more})
    return question


@pytest.mark.parametrize(
    ("schema", "reply", "returned"),
    [
        (None, {}, True),
        (None, {"status": "decline"}, False),
        (list[Address], {"content": {"answer": [{"city": "Oslo"}]}}, [Address(city="Oslo")]),
        (Address, {"content": {"city": "Oslo"}}, Address(city="Oslo")),
    ],
)
async def test_an_interrupt_is_a_yes_or_no_or_a_form(store, schema, reply, returned):
    def ask(state):
        return {
            "messages": [repr(interrupt({"question": "Where to?", "order": "A1"}, response_schema=schema))]
        }

    graph = chat(VendostoreSaver(store, ttl_seconds=600), node=ask)
    assert "__interrupt__" in await Approvals(store, "1").run(graph, HELLO)
    question = answer(store, **reply)
    assert (question.message, store.threads.get(question.thread_id).ttl_seconds) == ("Where to?", 600)
    results = await asyncio.gather(*(Approvals(store, "1").resume(graph) for _ in range(3)))
    assert [texts(each["messages"]) for each in results if each] == [["Hello", repr(returned)]]
    assert store.elicitation.list(resumable=True).items == []


async def test_a_form_that_is_declined_ends_the_run(local):
    graph = chat(VendostoreSaver(local), node=lambda _: interrupt("Name?", response_schema=str))
    graph.invoke(HELLO, on("1"))
    assert len(await Approvals(local, "1").pause(graph)) == 1
    question = answer(local, "decline")
    assert await Approvals(local, "1").resume(graph) is None
    assert (local.runs.get(question.thread_id), graph.get_state(on("1")).next) == (None, ())


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("ending", [ConnectionError, TimeoutError])
async def test_a_node_that_was_cut_off_after_a_yes_asks_again(local, settings, ending, is_nested):
    settings.VENDOSTORE = {**settings.VENDOSTORE, "LEASE_SECONDS": 1}
    paid = []

    async def refund(state):
        if interrupt("Is it the right order?") and interrupt("Refund?"):
            paid.append(40)
            if ending is ConnectionError:
                raise ending
            deadline.reschedule(0)
            await asyncio.Event().wait()
        return {"messages": ["Done."]}

    graph = (
        inside_a_graph(chat(None, node=refund), local)
        if is_nested
        else chat(VendostoreSaver(local), node=refund)
    )
    await Approvals(local, "1").run(graph, HELLO)
    answer(local)
    await Approvals(local, "1").resume(graph)
    answer(local)
    with pytest.raises(ending):
        async with asyncio.timeout(None) as deadline:
            await Approvals(local, "1").resume(graph)
    assert "__interrupt__" in await Approvals(local, "1").resume(graph)
    assert "may have taken effect. Refund?" in answer(local, "decline").message
    assert texts((await Approvals(local, "1").resume(graph))["messages"])[-1] == "Done."
    assert paid == [40]


@pytest.mark.parametrize("is_nested", [False, True])
async def test_a_tool_that_failed_after_it_paid_is_not_run_again(local, thread_id, is_nested):
    desk = Desk(framework := LangGraph(), local, thread_id)

    def graph(*steps):
        agent = framework.agent(*steps, checkpointed=not is_nested)
        return inside_a_graph(agent, local) if is_nested else agent

    await desk.approvals().run(graph([40]), HELLO)
    desk.answer(*desk.pending(), tool_input={"euros": 10, "order": "A1"})
    framework.on_refund = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        await desk.approvals().resume(graph())
    await desk.approvals().resume(graph("Sorry."))
    assert framework.paid == [10]
    assert "ended with: ZeroDivisionError" in desk.transcript()


async def test_equal_calls_each_run_once(local, thread_id):
    desk = Desk(framework := LangGraph(), local, thread_id)
    await desk.approvals().run(
        inside_a_graph(framework.agent([40, 40, 40], checkpointed=False), local), HELLO
    )
    for call, status in zip(desk.pending(), ("decline", "accept", "accept"), strict=True):
        desk.answer(call, status)
    await desk.approvals().resume(inside_a_graph(framework.agent("Done.", checkpointed=False), local))
    assert [each.run_status for each in local.elicitation.list().items] == [None, "succeeded", "succeeded"]
    assert framework.paid == [40, 40]


async def test_with_a_cipher_the_paused_run_is_not_in_the_clear(local, thread_id):
    desk = Desk(framework := LangGraph(), local, thread_id)
    framework.serde = EncryptedSerializer(Cipher())
    desk.answer(*await desk.ask(40))
    query = "SELECT state FROM vendostore_runs WHERE thread_name = %(id)s"
    ((state,),) = await asyncio.to_thread(borrowing(rows), query, {"id": desk.thread_id})
    assert "euros" not in state
    assert texts((await desk.resume("Done."))["messages"])[-1] == "Done."
    assert (framework.paid, desk.transcript()) == ([40], "[]")


@pytest.mark.parametrize("cause", ["VendostoreSaver", "another subject"])
async def test_a_graph_that_saves_elsewhere_is_refused(local, cause):
    saver = InMemorySaver() if cause == "VendostoreSaver" else VendostoreSaver(local.as_subject("other"))
    with pytest.raises(Invalid, match=cause):
        await Approvals(local, "1").run(chat(saver), HELLO)


@pytest.mark.parametrize("fails", [False, True])
async def test_with_a_cipher_no_outcome_is_in_the_clear(local, subject, thread_id, fails):
    desk = Desk(framework := LangGraph(), local, thread_id)
    framework.serde = EncryptedSerializer(Cipher())
    desk.answer(call := (await desk.ask(40))[0])
    if fails:
        framework.on_refund = lambda: {}["marker"]
        with pytest.raises(KeyError):
            await desk.resume()
    result = (await desk.resume("Done."))["messages"][-2]
    assert (framework.paid, local.elicitation.get_fallback_result(call.id).success) == ([40], not fails)
    secret = "marker" if fails else result.content
    assert secret.encode() not in await asyncio.to_thread(borrowing(exported), subject)


async def test_a_run_from_the_past_is_refused_and_can_be_paused_instead(local):
    graph, approvals = chat(VendostoreSaver(local), node=lambda _: interrupt("Sure?")), Approvals(local, "1")
    past = graph.update_state(on("1"), HELLO, as_node="reply")
    with pytest.raises(Invalid, match="checkpoint_id"):
        await approvals.run(graph, HELLO, past)
    await graph.ainvoke(HELLO, past)
    assert len(await approvals.pause(graph)) == 1
    answer(local)
    with pytest.raises(Invalid, match="checkpoint_id"):
        await approvals.resume(graph, past)
