import asyncio
import functools
import json
import threading
import uuid

import pytest
from agents import Agent, Runner, Session, SQLiteSession, function_tool
from agents.memory import SessionSettings
from agents.testing import ScriptedModel, assistant_message, function_call
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.queries import round_trips
from vendostore import errors
from vendostore.adapters.openai_agents import VendostoreSession
from vendostore.contract.threads import Threads

AWKWARD = [
    {"role": "user", "content": "  padded  "},
    {"role": "user", "content": "a\x00b x\ud83d 😀"},
    {"id": "__fake_id__", "type": "message", "role": "assistant", "content": []},
    {"id": "__fake_id__", "type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"},
    {"id": "", "type": "function_call_output", "call_id": "c", "output": ""},
    {"id": None, "zz": 1, "b": {"yy": 1.0, "a": 9007199254740993}},
    {},
]
OPERATIONS = st.one_of(
    st.tuples(st.just("add_items"), st.lists(st.sampled_from(AWKWARD), max_size=5)),
    st.tuples(st.just("get_items"), st.none() | st.integers(0, 8)),
    st.sampled_from([("pop_item",), ("pop_item",), ("clear_session",)]),
)


@settings(max_examples=15)
@given(operations=st.lists(OPERATIONS, min_size=5, max_size=15), limit=st.none() | st.integers(0, 4))
async def test_any_operations_give_what_sqlite_session_gives(store, operations, limit):
    ours = VendostoreSession(store, str(uuid.uuid4()), {"limit": limit})
    theirs = SQLiteSession("s", session_settings={"limit": limit})
    for name, *arguments in [*operations, ("get_items", 100)]:
        # As text, so that key order and the types of numbers count.
        expected = json.dumps(await getattr(theirs, name)(*arguments))
        assert json.dumps(await getattr(ours, name)(*arguments)) == expected
    theirs.close()


@function_tool
def track(order: str) -> str:
    return f"{order} is late"


async def converse(session, streamed):
    model = ScriptedModel(
        [
            [function_call("track", {"order": "A1"}, call_id="c1", item_id="__fake_id__")],
            *([assistant_message(text, item_id="__fake_id__")] for text in ("Late.", "Sorry.", "Sorry.")),
        ]
    )
    agent = Agent(name="Support", model=model, tools=[track])
    for text in ("Where is A1?", "Again?", "Again?"):
        if streamed:
            async for _ in Runner.run_streamed(agent, text, session=session).stream_events():
                pass
        else:
            await Runner.run(agent, text, session=session)
    return [call.input for call in model.calls], await session.get_items(100)


@pytest.mark.parametrize(("limit", "streamed"), [(None, False), (None, True), (2, False)])
async def test_a_model_sees_what_it_sees_with_sqlite_session(store, thread_id, limit, streamed):
    session = VendostoreSession(store, thread_id, SessionSettings(limit=limit))
    assert isinstance(session, Session)
    inputs, items = await converse(session, streamed)
    assert (inputs, items) == await converse(SQLiteSession("s", session_settings={"limit": limit}), streamed)
    assert len(items) == 8
    assert store.threads.messages(thread_id) == items


async def test_a_negative_limit_gives_nothing(store, thread_id):
    session = VendostoreSession(store, thread_id)
    await session.add_items(AWKWARD)
    assert await session.get_items(-1) == []


async def test_another_subject_reads_nothing_and_cannot_write(store, stranger, thread_id):
    await VendostoreSession(store, thread_id).add_items(AWKWARD)
    foreign = VendostoreSession(stranger, thread_id)
    assert await foreign.get_items() == []
    with pytest.raises(errors.ThreadNotOwned):
        await foreign.add_items(AWKWARD)


async def test_a_bad_item_or_id_is_named_and_nothing_is_added(store, thread_id):
    session = VendostoreSession(store, thread_id)
    with pytest.raises(errors.Invalid, match=r"messages\[1\]"):
        await session.add_items([AWKWARD[0], {"output": b"bytes"}])
    assert await session.get_items() == []
    with pytest.raises(errors.Invalid, match="thread_id"):
        VendostoreSession(store, "a/b")


async def test_each_operation_is_one_round_trip(local, thread_id, monkeypatch):
    counts = []

    def counted(method, *args, **kwargs):
        with round_trips() as sent:
            result = method(*args, **kwargs)
        counts.append(len(sent))
        return result

    for name in Threads.__abstractmethods__ | {"messages"}:
        monkeypatch.setattr(local.threads, name, functools.partial(counted, getattr(local.threads, name)))
    session = VendostoreSession(local, thread_id)
    await session.add_items(AWKWARD * 10)
    await session.get_items(50)
    await session.get_items()
    await session.pop_item()
    await session.clear_session()
    assert counts == [1] * 5


async def test_a_cancelled_write_has_ended_when_the_cancellation_arrives(local, thread_id, monkeypatch):
    begun, go_on, append = threading.Event(), threading.Event(), local.threads.append

    def slow_append(*arguments):
        begun.set()
        go_on.wait(30)
        return append(*arguments)

    monkeypatch.setattr(local.threads, "append", slow_append)
    adding = asyncio.create_task(VendostoreSession(local, thread_id).add_items(AWKWARD))
    await asyncio.to_thread(begun.wait, 30)
    adding.cancel()
    done, _ = await asyncio.wait([adding], timeout=0.05)
    go_on.set()
    assert not done
    with pytest.raises(asyncio.CancelledError):
        await adding
    assert local.threads.messages(thread_id) == AWKWARD
