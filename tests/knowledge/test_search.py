"""Search with the real model, through every way in."""

import numpy as np
import pytest

from tests.knowledge.samples import contents, ids, noted, pointing
from vendostore import errors
from vendostore.rag import CallOptions


@pytest.mark.parametrize("mode", [None, "vector", "hybrid"])
def test_text_is_found_by_meaning(knowledge, mode):
    knowledge.put_many(
        "s", noted("Cats purr when content", "The parcel arrived four days late", "VAT is 21%")
    )
    hits = knowledge.semantic_query("s", "delayed shipment", mode=mode)
    assert knowledge.semantic_recall_capable
    assert (len(hits), hits[0].content) == (3, "The parcel arrived four days late")
    assert hits[0].score > hits[1].score >= hits[2].score


def test_vector_scores_are_cosines(knowledge):
    knowledge.put_many("s", pointing(opposite=[-1, 0], across=[0, 1], same=[1, 0]))
    hits = knowledge.semantic_query("s", embedding=[1, 0])
    assert [(hit.id, hit.score) for hit in hits] == [("same", 1), ("across", 0), ("opposite", -1)]
    assert ids(knowledge.semantic_query("s", embedding=[1, 0], min_score=0.5)) == ["same"]
    assert knowledge.semantic_query("s", embedding=[1, 0], k=0) == []


@pytest.mark.parametrize("vector", [[1e20, 1], [1e-300, 1e-310], [0.1] * 3072, [0.3] * 4096], ids=len)
def test_huge_tiny_and_wide_vectors_score_one_against_themselves(knowledge, vector):
    knowledge.put("s", "x", embedding=vector)
    assert 0.9999 < knowledge.semantic_query("s", embedding=vector)[0].score <= 1


def test_filter_values_and_keys_are_literal(knowledge):
    stored = {"zero": 0, "false": False, "text": "0", "list": []}
    keys = ["a__b", "contains", "0"]
    knowledge.put_many(
        "s",
        [
            {"id": name, "content": "x", "metadata": dict.fromkeys(keys, value), "embedding": [1]}
            for name, value in stored.items()
        ],
    )
    for key in keys:
        for wanted, expected in (0, ["zero"]), (False, ["false"]), ([], []):
            assert ids(knowledge.scan("s", {key: wanted})) == expected
            assert ids(knowledge.semantic_query("s", filter={key: wanted}, embedding=[1])) == expected


@pytest.mark.parametrize("others", [1, 4, 40])
@pytest.mark.parametrize("mode", [None, "keyword"])
def test_an_identifier_beats_its_look_alikes(knowledge, mode, others):
    alike = [f"The status of invoice INV-{20932 + number} is paid" for number in range(others)]
    knowledge.put_many("s", noted(*alike, "Acme still owes us for INV-20931."))
    for query in "INV-20931", "inv20931", "20931":
        assert "INV-20931" in knowledge.semantic_query("s", query, mode=mode)[0].content, query


def test_other_languages_and_scripts_are_found_by_keyword(knowledge):
    texts = {
        "退款": "客户要求退款因为订单延迟了",
        "タワー": "昨日東京タワーに行きました",
        "주문": "고객이 주문을 취소했습니다",
        "заказ": "Клиент отменил ЗАКАЗЫ вчера",
        "كتاب": "قرأت الكِتاب أمس",
        "किताब": "मैंने कल किताबें पढ़ीं",
        "กาแฟ": "ฉันชอบดื่มกาแฟตอนเช้า",
        "strasse cafe": "Das Café in der Straße",
    }
    knowledge.put_many("s", noted(*texts.values()))
    for query, text in texts.items():
        assert contents(knowledge.semantic_query("s", query, mode="keyword")) == [text]
        assert knowledge.semantic_query("s", query)[0].content == text


def test_keywords_work_beside_the_callers_own_vectors(knowledge):
    knowledge.put_many("s", pointing(apple=[1, 0.1], pear=[1, 0.2], plum=[0, 1]))
    assert ids(knowledge.semantic_query("s", "pears", mode="keyword")) == ["pear"]
    assert ids(knowledge.semantic_query("s", "pears", embedding=[1, 0])) == ["pear", "apple", "plum"]


def test_vectors_of_different_models_are_never_compared(knowledge):
    knowledge.put("own", "x", embedding=[1] * 384)
    knowledge.put("text", "x")
    for call in (
        lambda: knowledge.semantic_query("own", "x"),
        lambda: knowledge.semantic_query("own", embedding=[1, 0]),
        lambda: knowledge.put("own", "y"),
        lambda: knowledge.put("own", "y", embedding=[1, 0]),
    ):
        with pytest.raises(errors.EmbeddingModelMismatch, match="reembed"):
            call()
    with pytest.raises(errors.EmbeddingModelMismatch, match="Leave out the embedding"):
        knowledge.put("text", "y", embedding=[1] * 384)
    assert contents(knowledge.scan("own") + knowledge.scan("text")) == ["x", "x"]


def test_a_session_with_no_vectors_left_takes_any_model(knowledge):
    knowledge.put("s", "x", id="a", embedding=[1, 0])
    assert knowledge.semantic_query("s", embedding=[1, 0])
    knowledge.delete("s", "a")
    assert knowledge.semantic_query("s", "x") == []
    knowledge.put("s", "y")
    assert contents(knowledge.semantic_query("s", "y")) == ["y"]


def test_every_embedding_is_metered_and_nothing_else_is(knowledge):
    spent = []
    options = CallOptions(request_logger=spent.append)
    knowledge.put_many("s", noted("one two", "three", ""), options=options)
    knowledge.update("s", "a", "four", options=options)
    knowledge.semantic_query("s", "one", options=options)
    knowledge.semantic_query("s", "one", mode="keyword", options=options)
    knowledge.put("own", "x", embedding=[1], options=options)

    # Each text also costs a start and an end token.
    assert [(usage.texts, usage.tokens) for usage in spent] == [(2, 7), (1, 3), (1, 3)]
    assert all(usage.model == "Xenova/all-MiniLM-L6-v2" and usage.seconds > 0 for usage in spent)


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({}, "query"),
        ({"query": " "}, "query"),
        ({"query": 5}, "query"),
        ({"embedding": [1], "mode": "keyword"}, "query"),
        ({"embedding": [0]}, "embedding"),
        ({"query": "x", "mode": "fuzzy"}, "mode"),
        ({"query": "x", "k": -1}, "k"),
        ({"query": "x", "k": None}, "k"),
        ({"query": "x", "k": 1001}, "k"),
        ({"query": "x", "min_score": "1"}, "min_score"),
        ({"query": "x", "filter": {"a": {"$like": 1}}}, "filter.a.$like"),
    ],
    ids=str,
)
def test_a_bad_search_names_its_field(knowledge, arguments, field):
    with pytest.raises(errors.Invalid) as refusal:
        knowledge.semantic_query("s", **arguments)
    assert refusal.value.details["field"] == field


def test_the_last_line_of_a_long_tool_result_is_found(local):
    fact = "The warehouse key is kept under the blue flowerpot."
    log = "".join(
        f"Worker {number} successfully completed administrative housekeeping responsibilities.\n"
        for number in range(2500)
    )
    assert len(log) > 200_000
    local.knowledge.put_many("s", noted("", "The office is closed on Fridays", log + fact, "Keys cost 4 EUR"))

    for mode in "hybrid", "vector", "keyword":
        hits = local.knowledge.semantic_query("s", "where is the warehouse key kept?", mode=mode)
        assert hits[0].content.endswith(fact), mode
        assert hits[0].passage.endswith(fact) and len(hits[0].passage) <= 800
        assert len(set(ids(hits))) == len(hits)


def test_a_texts_vector_does_not_depend_on_its_batch(local):
    local.knowledge.put_many("s", noted("a short one", *(f"a longer one {'x ' * n}" for n in range(9))))
    assert local.knowledge.semantic_query("s", "a short one", mode="vector")[0].score > 0.99999


def test_numpy_vectors_are_taken_and_left_unchanged(local):
    vector = np.array([3.0, 4.0])
    local.knowledge.put("s", "x", embedding=vector)
    assert local.knowledge.semantic_query("s", embedding=np.array([1, 0]))[0].score == pytest.approx(0.6)
    assert vector.tolist() == [3, 4]
    with pytest.raises(errors.Invalid, match="finite"):
        local.knowledge.put("s", "x", embedding=[float("nan"), 1])


@pytest.mark.parametrize("form", ["INV-{}", "{}", "a{}f"])
def test_the_entry_with_the_querys_identifier_beats_those_that_share_only_its_topic(local, source, form):
    fates = ["was refunded to the customer", "was shipped by DHL", "is awaiting payment"]
    names = [form.format(20900 + number) for number in range(24)]
    orders = [f"Order {name} {fates[at % 3]}" for at, name in enumerate(names)]
    local.knowledge.put_many("s", noted(*orders))
    for name, order in zip(names[:6], orders, strict=False):
        question = f"was order {name} refunded to the customer?"
        assert contents(local.knowledge.semantic_query("s", question, k=1)) == [order]
