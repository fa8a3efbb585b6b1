"""`KnowledgeRag`, which must behave alike over the real store and the one in memory."""

import pytest

from tests.knowledge.embedders import WordEmbedder
from tests.knowledge.samples import contents
from vendostore import errors
from vendostore.rag import CallOptions, KnowledgeRag, identity_key
from vendostore.testing import InMemoryKnowledgeBackend


@pytest.fixture(params=["real", "memory"])
def rag(request, knowledge):
    return KnowledgeRag(
        knowledge if request.param == "real" else InMemoryKnowledgeBackend(WordEmbedder()), "s"
    )


def test_the_filter_comes_before_the_cut(rag):
    for number in range(4):
        rag.write(f"late order {number}", {"run_id": "other"})
    rag.write("cats purr", {"run_id": "mine", "seq": 1})
    rag.write("a late train", {"run_id": "mine", "seq": 2})
    rag.write("late order", {"run_id": "mine"}, index=False)
    rag.init()

    assert contents(rag.query("late order", 3, {"run_id": "mine"})) == ["a late train", "cats purr"]
    assert contents(rag.query("late order", 1, {"run_id": "mine"})) == ["a late train"]
    assert contents(rag.list({"seq": {"$gte": 1}})) == ["cats purr", "a late train"]
    assert len(rag.list()) == 7


def test_an_artifact_has_its_latest_content_and_its_earliest_time(rag):
    rag.backend.put("s", "first", {"identity_key": "a", "tool_name": "fetch"}, id="first")
    rag.write("", {"identity_key": "b/?"})
    rag.write("no key", {"identity_key": None})
    rag.backend.put_many("s", [{"content": text, "metadata": {"identity_key": "a"}} for text in "23"])
    assert (rag.get_artifact("a"), rag.get_artifact("b/?"), rag.get_artifact("c")) == ("3", "", None)
    assert (rag.has_artifact("b/?"), rag.has_artifact("c")) == (True, False)

    rag.backend.put("s", "again", {"identity_key": "a", "tool_name": "fetch"}, id="first")

    assert rag.get_artifact("a") == "again"
    first, second, *_ = rag.list()
    assert [(each.identity_key, each.tool_name, each.created_at) for each in rag.list_artifacts()] == [
        ("a", "fetch", first.created_at),
        ("b/?", None, second.created_at),
    ]


def test_the_fingerprint_follows_writes_and_not_reads(rag):
    empty = rag.fingerprint()
    rag.write("x")
    written = rag.fingerprint()
    rag.query("x")
    assert rag.fingerprint() == written
    rag.backend.delete_session("s")
    assert rag.list() == []
    rag.write("x")
    assert len({empty, written, rag.fingerprint()}) == 3


def test_callers_get_copies_and_usage(rag):
    spent = []
    rag.write("x", {"tags": ["a"]}, options=CallOptions(request_logger=spent.append))
    rag.query("x", options=CallOptions(request_logger=spent.append))[0].metadata["tags"].clear()
    rag.list()[0].metadata["tags"].clear()
    assert rag.query("x")[0].metadata == {"tags": ["a"]}
    assert [usage.texts for usage in spent] == [1, 1]


def test_bad_input_is_refused(rag):
    with pytest.raises(errors.Invalid, match="attempt"):
        rag.write("x", {"attempt": True})
    with pytest.raises(errors.Invalid, match="operator"):
        rag.list({"a": {"$near": 1}})


async def test_with_no_embedder_the_memory_backend_keeps_insertion_order():
    rag = KnowledgeRag(InMemoryKnowledgeBackend(), "s")
    for text in "c", "a", "b":
        await rag.awrite(text)
    assert contents(await rag.aquery("b", 2)) == ["c", "a"]
    assert not rag.backend.semantic_recall_capable


def test_an_identity_key_ignores_only_the_order_of_keys():
    key = identity_key("t", {"a": 1, "b": [{"x": 1, "y": "\ud83d"}, 2]})
    assert key == identity_key("t", {"b": [{"y": "\ud83d", "x": 1}, 2], "a": 1})
    different = [
        ("u", {"a": 1}),
        ("t", {"a": 1}),
        ("t", {"a": "1"}),
        ("t", {"a": True}),
        ("t", {"a": [1, 2]}),
    ]
    assert len({identity_key(*call) for call in [*different, ("t", {"a": [2, 1]})]}) == 6
    with pytest.raises(errors.Invalid, match="arguments"):
        identity_key("t", {"a": {1, 2}})
