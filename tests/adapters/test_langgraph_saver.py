"""What `VendostoreSaver` adds to LangGraph's rules: the thread, subjects, the cache and secrecy."""

import base64
import contextlib
import operator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Annotated, TypedDict

import pytest
from cryptography.fernet import Fernet
from django.utils import timezone
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

from tests.adapters.graphs import CHANNELS, chat, echo, on, say, texts
from tests.operations.subjects import exported, records_of, restore
from tests.support.waiting import wait_until
from threads.models import Thread
from threads.shapes import read_message
from vendostore.adapters.langgraph import VendostoreSaver, copy_threads
from vendostore.contract.errors import AlreadyExists, Invalid, NotFound

ONE = on("1")
every_channel = pytest.mark.parametrize("channel", CHANNELS)


class Counting(JsonPlusSerializer):
    dumped = loaded = 0

    def dumps_typed(self, value):
        self.dumped += repr(value).count("Message(")
        return super().dumps_typed(value)

    def loads_typed(self, data):
        self.loaded += repr(value := super().loads_typed(data)).count("Message(")
        return value


class Cipher:
    fernet = Fernet(Fernet.generate_key())

    def encrypt(self, plaintext):
        return "fernet", self.fernet.encrypt(plaintext)

    def decrypt(self, name, ciphertext):
        return self.fernet.decrypt(ciphertext)


def stored(subject, *kinds):
    records = [each for each in records_of(exported(subject)) if "data" in each]
    return [base64.b64decode(each["data"]) for each in records if not kinds or each["type"] in kinds]


def history(graph, config=ONE):
    return [each.values for each in graph.get_state_history(config)]


def test_the_conversation_is_an_ordinary_thread(store):
    graph = chat(saver := VendostoreSaver(store))
    seen = store.threads.changes(id := saver.thread_id_of(ONE))
    messages = say(graph, ONE, "Where is my parcel?")

    [listed] = store.threads.list_threads({"langgraph_thread_id": "1"}).items
    assert (listed.id, listed.preview, listed.message_count) == (id, "Where is my parcel?", 2)
    followed = store.threads.wait_changes(id, seen.cursor, 5).apply_to([])
    assert convert_to_messages([each.message for each in followed]) == messages

    store.threads.delete(id)
    assert graph.get_state(ONE).values == {} and stored(store.describe().subject) == []
    assert len(say(graph, ONE, "Where is my parcel?")) == len(store.threads.list(id)) == 2


def test_calls_and_results_are_shown_and_what_is_not_json_fails_nothing(local):
    odd = {"nan": float("nan"), "when": datetime(2030, 1, 1, tzinfo=UTC), "bytes": b"\xff"}
    replies = [
        AIMessage("a\0b", id="a/b", tool_calls=[{"name": "refund", "args": {"n": 1}, "id": "c"}]),
        ToolMessage("No.", tool_call_id="c", status="error", artifact="private", response_metadata=odd),
    ]
    graph = chat(saver := VendostoreSaver(local), node=lambda _: {"messages": replies})
    say(graph, ONE, "Refund")
    shown = local.threads.messages(saver.thread_id_of(ONE))
    assert [(role, [part.kind for part in parts]) for role, parts in map(read_message, shown)] == [
        ("user", ["text"]),
        ("assistant", ["text", "call"]),
        ("tool", ["error"]),
    ]
    assert "private" not in repr(shown)
    assert repr(chat(VendostoreSaver(local)).get_state(ONE).values["messages"][1:]) == repr(replies)


@every_channel
def test_each_message_is_stored_sent_and_parsed_once(local, subject, channel):
    serde = Counting()
    workers = [chat(VendostoreSaver(local, serde=serde), channel) for _ in range(2)]
    for turn in range(20):
        say(workers[turn % 2], ONE, f"{turn:<20}marker-{turn}.", durability="sync")
    data = b"".join(stored(subject))
    # Once in the question, and once in its echo.
    assert [data.count(b"marker-%d." % turn) for turn in range(20)] == [2] * 20
    assert 40 <= serde.dumped <= 2 * 40 and serde.loaded <= 2 * 40
    assert max(map(len, stored(subject, "checkpoint"))) < 1000


def test_a_state_that_is_sent_to_a_node_shares_its_messages(local, subject):
    builder = StateGraph(MessagesState).add_node("reply", echo)
    graph = builder.add_conditional_edges(START, lambda state: [Send("reply", state)]).compile(
        VendostoreSaver(local)
    )
    for turn in range(5):
        assert texts(say(graph, ONE, f"{turn:<20}marker-{turn}."))[-1].endswith(f"marker-{turn}.")
    assert b"".join(stored(subject)).count(b"marker-0.") == 2


def test_messages_that_are_plain_dicts_are_shared_and_shown(local, subject):
    builder = StateGraph(TypedDict("State", {"messages": Annotated[list, operator.add]}))
    builder.add_node("reply", lambda _: {"messages": [{"role": "assistant", "content": "Same."}]})
    graph = builder.add_edge(START, "reply").compile(saver := VendostoreSaver(local))
    for turn in range(4):
        state = graph.invoke({"messages": [{"role": "user", "content": f"marker-{turn}"}]}, ONE)
    assert texts(local.threads.messages(saver.thread_id_of(ONE))) == texts(state["messages"])
    assert len(state["messages"]) == 8 and b"".join(stored(subject)).count(b"marker-0") == 1


def test_a_change_in_place_is_saved_and_reaches_no_other_checkpoint(local):
    def change(state):
        state["messages"][0].additional_kwargs["seen"][0] = True  # It equals 1.
        return echo(state)

    graph = chat(VendostoreSaver(local))
    graph.invoke({"messages": [HumanMessage("Hi", additional_kwargs={"seen": [1]})]}, ONE)
    first = graph.get_state(ONE)
    first.values["messages"][0].content = "Changed by a reader"
    say(chat(graph.checkpointer, node=change), ONE, "Again", durability="sync")
    for reader in graph, chat(VendostoreSaver(local)):
        then, now = (reader.get_state(config).values["messages"][0] for config in (first.config, ONE))
        assert [(each.content, repr(each.additional_kwargs["seen"])) for each in (then, now)] == [
            ("Hi", "[1]"),
            ("Hi", "[True]"),
        ]


@every_channel
def test_checkpoints_outlive_changes_to_the_thread_and_an_export(local, subject, channel):
    graph = chat(saver := VendostoreSaver(local), channel)
    id = saver.thread_id_of(ONE)
    local.threads.create(id, metadata={"z": 1, "a": 2})
    say(graph, ONE, "One")
    before = history(graph)
    local.threads.upsert_many(id, [{"id": "One", "content": "Edited"}])
    local.threads.clear(id)
    local.threads.fork(id)
    data = exported(subject)
    local.erase()
    assert history(graph) == []
    restore(data)

    assert history(graph) == history(chat(VendostoreSaver(local), channel)) == before
    assert len(list(saver.list(None))) == len(before)
    assert list(local.threads.get(id).metadata) == ["z", "a", "langgraph_thread_id"]
    assert len(say(graph, ONE, "Two")) == 4
    assert texts(local.threads.messages(id)) == ["Two", "You said: Two"]


def test_a_thread_that_is_deleted_during_a_run_stays_deleted(store, subject):
    saver = VendostoreSaver(store)
    say(chat(saver), ONE, "One")
    with pytest.raises(NotFound, match="no thread"):
        say(chat(saver, node=lambda state: store.erase() or echo(state)), ONE, "Two")
    assert store.threads.list_threads().items == stored(subject) == []
    assert texts(say(chat(saver), ONE, "Three")) == ["Three", "You said: Three"]


def test_checkpoints_expire_with_their_thread(local, subject):
    graph = chat(saver := VendostoreSaver(local, ttl_seconds=600))
    say(graph, ONE, "One")
    id = saver.thread_id_of(ONE)
    assert local.threads.get(id).ttl_seconds == 600
    Thread.objects.filter(public_id=id).update(expires_at=timezone.now())
    assert history(graph) == []
    assert texts(say(graph, ONE, "One")) == texts(local.threads.messages(id)) == ["One", "You said: One"]


@every_channel
def test_deleting_runs_takes_their_messages_and_breaks_no_other_checkpoint(store, subject, channel):
    graph = chat(saver := VendostoreSaver(store), channel)
    for name in "One", "Two", "marker":
        say(graph, {**ONE, "metadata": {"run_id": name}}, name)
    saver.copy_thread("1", "2")
    with pytest.raises(AlreadyExists):
        saver.copy_thread("1", "2")
    assert history(graph, on("2")) == history(graph)
    assert store.threads.messages(saver.thread_id_of(on("2"))) == store.threads.messages(
        id := saver.thread_id_of(ONE)
    )
    saver.delete_thread("2")

    saver.delete_for_runs(["One", "marker"])
    assert b"marker" not in b"".join(stored(subject)) and len(history(graph)) == 3
    assert texts(store.threads.messages(id)) == ["One", "You said: One", "Two", "You said: Two"]
    # The cache still holds these messages, which the store has dropped.
    assert texts(say(graph, ONE, "marker")) == texts(store.threads.messages(id))
    assert history(chat(VendostoreSaver(store), channel)) == history(graph)


@every_channel
def test_overlapping_runs_each_keep_their_messages_and_the_thread_shows_the_latest(local, channel):
    graphs = [chat(VendostoreSaver(local), channel) for _ in range(2)]
    say(graphs[0], ONE, "Start")
    with ThreadPoolExecutor(4) as pool:
        ends = list(pool.map(lambda turn: texts(say(graphs[turn % 2], ONE, str(turn))), range(12)))
    states = [texts(each.get("messages", [])) for each in history(chat(VendostoreSaver(local), channel))]
    assert all(end[-2:] == [str(turn), f"You said: {turn}"] for turn, end in enumerate(ends))
    if channel != "delta":  # Overlapping runs' writes to a DeltaChannel can mix, with any saver.
        assert all(end in states for end in ends)
        assert texts(local.threads.messages(graphs[0].checkpointer.thread_id_of(ONE))) == states[0]


@every_channel
def test_with_a_cipher_nothing_is_stored_in_the_clear(local, subject, channel):
    workers = [chat(VendostoreSaver(local, serde=EncryptedSerializer(Cipher())), channel) for _ in range(2)]
    for turn in range(6):
        given = {"messages": [HumanMessage("marker", id=f"marker-{turn}")], "note": {"marker": "marker"}}
        state = workers[turn % 2].invoke(given, {**ONE, "metadata": {"marker": "marker"}})
    assert len(state["messages"]) == 12 and workers[0].get_state(ONE).values == state
    assert len(list(workers[0].get_state_history(ONE, filter={"marker": "marker", "source": "input"}))) == 6
    assert b"marker" not in exported(subject) + b"".join(stored(subject))
    messages = [data for data in stored(subject, "checkpoint_blob") if data.startswith(b"msgpack+")]
    assert sum(b"Message" in Cipher.fernet.decrypt(data.partition(b"\0")[2]) for data in messages) == 12


@pytest.mark.parametrize("subject_from", ["user_id", lambda config: config["configurable"]["user_id"]])
async def test_one_graph_serves_many_users_and_nobody_shares(store, subject, subject_from):
    inner = StateGraph(MessagesState).add_node("ask", lambda _: {"messages": [AIMessage(interrupt("Name?"))]})
    builder = StateGraph(MessagesState).add_node("inner", inner.add_edge(START, "ask").compile())
    graph = builder.add_edge(START, "inner").compile(
        saver := VendostoreSaver(store, subject_from=subject_from)
    )
    users = [f"{name}-{subject}" for name in ("alice", "bob")]
    for user in users:
        await graph.ainvoke({"messages": [user]}, on(1, user_id=user))
    for user in users:
        paused = await graph.aget_state(on("1", user_id=user), subgraphs=True)
        assert texts(paused.tasks[0].state.values["messages"]) == [user]
        assert texts(graph.get_state(paused.config).values["messages"]) == [user]
        await graph.ainvoke(Command(resume="Zoë"), on("1", user_id=user))
        id = saver.as_subject(user).thread_id_of(ONE)
        assert texts(store.as_subject(user).threads.messages(id)) == [user, "Zoë"]

    for unnamed in (
        lambda: say(graph, ONE, "Hi"),
        lambda: saver.delete_thread("1"),
        lambda: [*saver.list(None)],
    ):
        with pytest.raises(Invalid, match="must name the user"):
            unnamed()
    assert store.threads.list_threads().items == []
    saver.as_subject(users[0]).delete_thread("1")
    assert [bool(history(graph, on("1", user_id=user))) for user in users] == [False, True]


def test_copied_threads_go_to_the_users_that_their_runs_named(local, subject):
    source, users = VendostoreSaver(local), [f"{name}-{subject}" for name in ("alice", "bob")]
    for user in users:
        say(chat(source), on(user, user_id=user), "Hi")
    assert copy_threads(source, target := VendostoreSaver(local, subject_from="user_id")) == 6
    assert [
        [each.config["configurable"]["thread_id"] for each in target.as_subject(user).list(None)]
        for user in users
    ] == [[user] * 3 for user in users]


@pytest.mark.parametrize("is_refused", [False, True])
def test_writes_share_a_checkpoints_commit_or_else_are_saved_alone(local, monkeypatch, is_refused):
    monkeypatch.setattr("vendostore.adapters.langgraph.riding._LINGER_SECONDS", 60)
    saver, saves, save = VendostoreSaver(local), [], local.checkpoints.save
    first = saver.put(ONE, empty_checkpoint(), {}, {})
    monkeypatch.setattr(
        local.checkpoints, "save", lambda *args, **given: saves.append(1) or save(*args, **given)
    )
    with saver._using(saver.places.of(ONE)) as thread, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(saver.put_writes, first, [("messages", [HumanMessage("Hi")])], "task")
        wait_until(lambda: thread.riders._waiting)
        with pytest.raises(Invalid) if is_refused else contextlib.nullcontext():
            saver.put(first, empty_checkpoint(), {"run_id": "\n" if is_refused else "run"}, {})
        writing.result()
    assert len(saves) == 1 + is_refused
    assert VendostoreSaver(local).get_tuple(first).pending_writes == [
        ("task", "messages", [HumanMessage("Hi")])
    ]


def test_the_cache_keeps_within_its_bytes(local):
    graph = chat(saver := VendostoreSaver(local, cache_bytes=100_000))
    for turn in range(24):
        assert len(say(graph, on(str(turn % 8)), f"{turn:<3000}")) == 2 * (turn // 8 + 1)
        assert saver._cache.size <= 100_000
    assert saver._cache.size > 0


@every_channel
def test_a_conversation_may_be_past_what_one_request_holds(local, settings, channel):
    settings.VENDOSTORE = {**settings.VENDOSTORE, "MAX_BATCH_ITEMS": 20, "MAX_PAGE_ITEMS": 3}
    graph, many = chat(saver := VendostoreSaver(local), channel), [HumanMessage(str(n)) for n in range(70)]
    graph.invoke({"messages": many}, ONE)
    messages = say(graph, ONE, "More")
    assert chat(VendostoreSaver(local), channel).get_state(ONE).values["messages"] == messages
    assert texts(local.threads.messages(saver.thread_id_of(ONE))) == texts(messages)
    assert (len(messages), len(history(graph))) == (73, 6)


def test_a_snapshot_stays_with_its_user_when_the_function_has_a_default(local, subject):
    guest, alice, bob = (f"{name}-{subject}" for name in ("guest", "alice", "bob"))
    graph = chat(
        VendostoreSaver(local, subject_from=lambda config: config["configurable"].get("user", guest))
    )
    say(graph, on("1", user=alice), "Hi")
    snapshot = graph.get_state(on("1", user=alice))
    graph.update_state(snapshot.config, {"note": "private"})
    assert graph.get_state(on("1", user=alice)).values["note"] == "private"
    assert history(graph) == history(graph, on(snapshot.config["configurable"]["thread_id"], user=bob)) == []


@pytest.mark.parametrize("name", ["a\0", "\ud800"], ids=ascii)
def test_a_thread_id_that_cannot_be_stored_is_refused_by_name(local, name):
    with pytest.raises(Invalid, match=r"configurable\.thread_id"):
        say(chat(VendostoreSaver(local)), on(name), "Hi")
    assert local.threads.list_threads().items == []
