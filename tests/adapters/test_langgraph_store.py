import asyncio
import uuid
from datetime import UTC, datetime
from typing import TypedDict

import pytest
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, InvalidNamespaceError, ListNamespacesOp, PutOp, SearchOp

import vendostore
from tests.knowledge.lifetimes import age, seconds_left
from tests.support.servers import make_key
from vendostore.adapters.langgraph.store import VendostoreStore
from vendostore.contract.errors import Invalid, LimitExceeded

SESSION = "langgraph-store"


class State(TypedDict):
    note: str
    known: list[str]


def remember(state):
    get_store().put(("notes",), state["note"], {"text": state["note"]})
    return {"known": keys(get_store().search(("notes",)))}


async def aremember(state):
    await get_store().aput(("notes",), state["note"], {"text": state["note"]})
    return {"known": keys(await get_store().asearch(("notes",)))}


def graph_of(node, memory):
    return StateGraph(State).add_node("node", node).add_edge(START, "node").compile(store=memory)


def keys(items):
    return [item.key for item in items]


@pytest.fixture
def memory(store):
    return VendostoreStore(store)


@pytest.mark.parametrize("node", [remember, aremember])
async def test_one_graph_keeps_concurrent_users_apart(store, subject, node):
    memory = VendostoreStore(store, subject_from="user_id", index=False)
    graph, users = graph_of(node, memory), [f"{subject}-{number}" for number in range(6)]
    runs = (graph.ainvoke({"note": user}, {"configurable": {"user_id": user}}) for user in users)
    assert [state["known"] for state in await asyncio.gather(*runs)] == [[user] for user in users]
    assert keys(memory.as_subject(users[0]).search(())) == [users[0]]
    assert store.knowledge.scan(SESSION) == []


@pytest.mark.parametrize("subject_from", ["user_id", lambda config: config["configurable"].get("user_id")])
def test_a_run_that_names_no_user_is_refused(store, subject_from):
    memory = VendostoreStore(store, subject_from=subject_from)
    for configurable in {}, {"user_id": None}, {"user_id": ""}, {"user_id": 7}:
        with pytest.raises(Invalid):
            graph_of(remember, memory).invoke({"note": "x"}, {"configurable": configurable})
    with pytest.raises(Invalid, match="as_subject"):
        memory.search(())
    assert store.knowledge.scan(SESSION) == []


def test_it_ranks_by_meaning_and_by_identifier_with_no_setup(memory):
    memory.put(("m",), "food", {"text": "She loves pizza and pasta."})
    memory.put(("m",), "late", {"text": "Order\nINV-20931 was late."})
    memory.put(("m",), "later", {"text": "Order\nINV-20932 was late."})
    memory.put(("m",), "chosen", {"title": "Mountain hiking", "body": "favourite dinner"}, index=["title"])
    memory.put(("m",), "unranked", {"text": "favourite dinner"}, index=False)
    found = memory.search(("m",), query="favourite dinner")
    assert (found[0].key, found[-1].key, found[-1].score) == ("food", "unranked", None)
    assert keys(memory.search(("m",), query="INV-20932", limit=1)) == ["later"]
    assert keys(memory.search(("m",), query="outdoor walks", limit=1)) == ["chosen"]


async def test_labels_may_hold_dots_and_prefixes_are_exact(memory):
    deep = ("d",) * 20
    namespaces = [("a.b",), ("a", "b"), ("a_b",), ("user", "1"), ("user", "10"), (*deep, "1"), (*deep, "2")]
    for namespace in namespaces:
        await memory.aput(namespace, "k", {"text": "x"})
    for namespace in namespaces:
        assert memory.get(namespace, "k").namespace == namespace
        assert await memory.alist_namespaces(prefix=namespace) == [namespace]
        for query in None, "x":
            assert [item.namespace for item in memory.search(namespace, query=query)] == [namespace]
    memory.delete(("a.b",), "k")
    assert memory.list_namespaces() == sorted(namespaces[1:])


def test_a_rewrite_keeps_the_creation_time_and_a_read_changes_neither(memory):
    memory.put(("n",), "k", {"v": 1}, ttl=5)
    first = memory.get(("n",), "k")
    memory.put(("n",), "k", {"v": 2}, ttl=5)
    second = memory.get(("n",), "k")
    assert first.created_at == first.updated_at == second.created_at < second.updated_at
    assert memory.search(("n",)) == memory.search(("n",), query="v") == [second]


def test_reads_refresh_only_what_they_return(store, subject):
    memory = VendostoreStore(store, ttl={"default_ttl": 10})
    for key in "got", "found", "peeked", "idle":
        memory.put(("n",), key, {"name": key})
    memory.put(("kept",), "for ever", {}, ttl=None)
    age(subject, 400)
    memory.get(("n",), "got")
    memory.search(("n",), query="found", limit=1)
    memory.get(("n",), "peeked", refresh_ttl=False)
    VendostoreStore(store, ttl={"refresh_on_read": False}).search(())
    age(subject, 400)
    for query in None, "name":
        assert sorted(keys(memory.search(("n",), query=query, refresh_ttl=False))) == ["found", "got"]
    assert memory.get(("n",), "idle") is None
    age(subject, 400)
    assert memory.list_namespaces() == [("kept",)]


def test_a_key_that_only_reads_can_read_items_with_a_ttl(local, server, subject):
    VendostoreStore(local).put(("n",), "k", {}, ttl=10)
    age(subject, 400)
    with vendostore.connect(server.url, make_key(subject, {"read"})) as reader:
        assert VendostoreStore(reader).get(("n",), "k").value == {}
    assert seconds_left(subject)[0] <= 200


def test_a_batch_runs_in_order(memory):
    here = ("n",)
    puts = [PutOp(here, "a", {"v": 1}), PutOp(here, "b", {}), PutOp(here, "a", {"v": 2})]
    ops = [
        GetOp(here, "a"),
        *puts,
        SearchOp(here),
        PutOp(here, "a", None),
        GetOp(here, "a"),
        ListNamespacesOp(),
    ]
    before, *_, found, _, after, namespaces = memory.batch(iter(ops))
    assert (before, after, namespaces) == (None, None, [here])
    assert [(item.key, item.value) for item in found] == [("a", {"v": 2}), ("b", {})]


def test_batches_and_pages_may_be_past_the_stores_limits(start_server, service_key, subject):
    env = {"VENDOSTORE_MAX_BATCH_ITEMS": "4", "VENDOSTORE_MAX_PAGE_ITEMS": "3", "VENDOSTORE_EMBEDDER": "none"}
    with vendostore.connect(start_server(env=env).url, service_key, subject=subject) as small:
        memory, names = VendostoreStore(small), list("abcdefghijk")
        memory.batch([PutOp((name,), name, {"text": "note"}, ttl=5) for name in names])
        assert keys(memory.search((), limit=8, offset=1)) == names[::-1][1:9]
        assert sorted(keys(memory.search((), query="note", limit=50))) == names
        assert memory.list_namespaces() == [(name,) for name in names]


def test_large_values_and_pythons_own_types_are_stored_and_filtered(memory):
    moment, id = datetime(2027, 1, 2, tzinfo=UTC), uuid.uuid4()
    memory.put(("n",), "big", {"file": "é" * 3_000_000, "at": moment, "id": id, "pair": (1, 2)}, index=False)
    memory.put(("n",), "old", {"at": moment.replace(year=2020)})
    memory.put(("n",), "other", {"at": 5})
    for filter in {"at": {"$gt": "2026-01-01"}}, {"at": {"$gte": moment}}, {"id": id}, {"pair": (1, 2)}:
        assert keys(memory.search(("n",), filter=filter)) == ["big"]
    assert keys(memory.search(("n",), filter={"at": {"$lt": moment}})) == ["old"]
    assert keys(memory.search(("n",), filter={"at": {"$lt": 6}})) == ["other"]
    assert memory.get(("n",), "big").value["file"] == "é" * 3_000_000
    with pytest.raises(LimitExceeded, match="index=False"):
        memory.put(("n",), "big", {"file": "é" * 3_000_000})


async def test_an_async_embedding_function_is_awaited(store):
    async def embed(texts):
        return [[1.0, float("north" in text)] for text in texts]

    memory = VendostoreStore(store, index={"dims": 2, "embed": embed})
    await memory.abatch([PutOp(("n",), name, {"text": name}) for name in ("east", "northern")])
    assert keys(await memory.asearch(("n",), query="far-northward")) == ["northern", "east"]


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        (PutOp(("n",), "k", {"v": object()}), "value"),
        (PutOp(("n",), "k", {"v": float("nan")}), "value"),
        (PutOp(("n",), "k", "text"), "value"),
        (PutOp(("n",), "k", {}, index="text"), "index"),
        (PutOp(("n",), "k", {}, ttl=0), "ttl"),
        (PutOp("notes", "k", {}), "tuple"),
        (GetOp(("n", 1), "k"), "strings"),
        (SearchOp(("n",), {"a": {"b": {"$in": [1]}}}), "not an operator"),
        (SearchOp(("n",), limit=-1), "limit"),
    ],
)
def test_a_bad_operation_stops_its_batch_before_it_starts(local, op, cause):
    memory = VendostoreStore(local)
    with pytest.raises((Invalid, InvalidNamespaceError), match=cause):
        memory.batch([PutOp(("n",), "good", {}), op])
    assert memory.search(()) == []
