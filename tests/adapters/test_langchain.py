import dataclasses
from datetime import date

import numpy as np
import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_tests.integration_tests.vectorstores import VectorStoreIntegrationTests

from vendostore import errors
from vendostore.adapters.langchain import VendostoreVectorStore


class TestStandardSuite(VectorStoreIntegrationTests):
    @pytest.fixture(params=["the caller's model", "the store's model"])
    def vectorstore(self, request, store):
        embedding = self.get_embeddings() if request.param == "the caller's model" else None
        return VendostoreVectorStore(store, "s1", embedding)


class Compass(Embeddings):
    """Gives NumPy arrays, as some models do."""

    POINTS = {"east": [1, 0], "east too": [1, 0.01], "north-east": [1, 1], "north": [0, 1], "west": [-1, 0]}

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return np.array(self.POINTS[text], dtype=np.float32)


@pytest.fixture
def compass(store):
    texts = list(Compass.POINTS)
    metadatas = [{"at": at} for at in range(len(texts))]
    return VendostoreVectorStore.from_texts(texts, Compass(), metadatas, store=store, session_id="s1")


def texts(documents):
    return [document.page_content for document in documents]


def test_a_filter_comes_before_the_cut(compass):
    retriever = compass.as_retriever(search_kwargs={"k": 2, "filter": {"at": {"$gte": 3}}})
    assert texts(retriever.invoke("east")) == ["north", "west"]
    assert texts(compass.similarity_search_by_vector([1, 0], 1, {"at": [3, 4]})) == ["north"]


def test_an_unknown_option_is_refused_rather_than_ignored(compass):
    with pytest.raises(TypeError, match="where"):
        compass.similarity_search("east", where={"at": 0})
    with pytest.raises(TypeError, match="filter"):
        compass.delete(filter={"at": 0})


async def test_relevance_is_the_cosine_from_0_to_1(compass):
    scores = [score for _, score in compass.similarity_search_with_relevance_scores("east", 5)]
    assert scores == pytest.approx([1, 1, 0.707, 0, 0], abs=0.001)
    retriever = compass.as_retriever(
        search_type="similarity_score_threshold", search_kwargs={"score_threshold": 0.9}
    )
    assert texts(await retriever.ainvoke("east")) == ["east", "east too"]


def test_marginal_relevance_passes_over_a_near_copy(compass, store):
    options = {"k": 2, "lambda_mult": 0.3, "filter": {"at": {"$lt": 4}}}
    assert texts(compass.as_retriever(search_type="mmr", search_kwargs=options).invoke("east")) == [
        "east",
        "north",
    ]
    assert VendostoreVectorStore(store, "empty", Compass()).max_marginal_relevance_search("east") == []
    with pytest.raises(errors.Invalid, match="embedding must be given"):
        VendostoreVectorStore(store, "s1").max_marginal_relevance_search("east")


def test_keyword_mode_embeds_nothing(compass):
    assert texts(compass.similarity_search("far west", mode="keyword")) == ["west"]


def test_blank_documents_are_kept_but_not_embedded(compass):
    assert texts(compass.get_by_ids(compass.add_texts([" ", "west"]))) == [" ", "west"]
    assert compass.add_documents([]) == []


def test_documents_are_the_sessions_entries(store, stranger):
    entry = store.knowledge.put("s1", "The parcel came three days late.", {"kind": "note"})
    store.knowledge.put("s1", "The invoice was paid.")
    assert VendostoreVectorStore(store, "s1").similarity_search("delayed delivery", 1) == [
        Document("The parcel came three days late.", id=entry.id, metadata={"kind": "note"})
    ]
    assert VendostoreVectorStore(stranger, "s1").similarity_search("delayed delivery") == []


def test_the_indexing_api_adds_and_cleans_up(store):
    vectorstore = VendostoreVectorStore(store, "s1", DeterministicFakeEmbedding(size=4))
    records = InMemoryRecordManager("test")
    for contents in ("ab", "bc"):
        index(list(map(Document, contents)), records, vectorstore, cleanup="full", key_encoder="sha256")
    assert [entry.content for entry in store.knowledge.scan("s1")] == ["b", "c"]


@pytest.mark.parametrize(
    ("limit", "amount"), [("max_batch_items", 2), ("max_embed_bytes", 250), ("max_body_bytes", 10_000)]
)
def test_more_than_one_call_takes_is_sent_in_several(store, monkeypatch, limit, amount):
    info, put_many, sizes = store.describe(), store.knowledge.put_many, []
    tight = dataclasses.replace(info, limits=dataclasses.replace(info.limits, **{limit: amount}))
    monkeypatch.setattr(store, "describe", lambda: tight)
    monkeypatch.setattr(
        store.knowledge,
        "put_many",
        lambda session, batch: sizes.append(len(batch)) or put_many(session, batch),
    )
    contents = [letter * 50 for letter in "äöüéñ"]
    vectorstore = VendostoreVectorStore(store, "s1", DeterministicFakeEmbedding(size=100))
    assert texts(vectorstore.get_by_ids(vectorstore.add_texts(contents))) == contents
    assert sizes == [2, 2, 1]


@pytest.mark.parametrize(
    ("bad", "options", "named"),
    [
        (Document("b", id="docs/b.md"), {}, r"documents\[1\].id"),
        (Document("b", metadata={"on": date(2027, 1, 1)}), {}, r"documents\[1\].metadata"),
        (Document("b", id="a"), {}, "more than once"),
        (Document("b"), {"ids": ["only"]}, "one id for each"),
    ],
)
def test_a_bad_document_is_named_and_nothing_is_written(store, bad, options, named):
    with pytest.raises(errors.Invalid, match=named):
        VendostoreVectorStore(store, "s1").add_documents([Document("a", id="a"), bad], **options)
    assert store.knowledge.scan("s1") == []


@pytest.mark.parametrize("ids", [None, "ab", ["a", "b/c"]])
def test_a_delete_without_a_list_of_good_ids_removes_nothing(store, compass, ids):
    compass.add_texts(["east"], ids=["a"])
    with pytest.raises(errors.Invalid, match="ids"):
        compass.delete(ids)
    assert len(store.knowledge.scan("s1")) == 6
