"""Both sources of the ranking, held to brute force and to each other."""

import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.search.mirror.cache import mirror
from knowledge.search.mirror.products import dot_products
from tests.knowledge.samples import ids, noted
from tests.support.waiting import race
from vendostore import matches

NUMBERS = [0, 1, 1.0, -0.0, 2.5, 0.1, 2**53, 2**53 + 1, 1e23, 10**23]
STRINGS = ["", "0", "1", "a", "B", "é", "😀", "\uffff"]
SCALARS = [None, True, False, *NUMBERS, *STRINGS]
VALUES = [*SCALARS, [], [1, "a"], [True, None, 2.5], [[1]], {}, {"a": 1}]
KEYS = ["a", "a__b", "0"]

scalars = st.sampled_from(SCALARS)
choices = st.lists(scalars, max_size=4)
bounds = st.sampled_from(NUMBERS + STRINGS)
operators = st.one_of(
    *(st.fixed_dictionaries({name: bounds}) for name in ("$gt", "$gte", "$lt", "$lte")),
    *(st.fixed_dictionaries({name: scalars}) for name in ("$ne", "$contains")),
    *(st.fixed_dictionaries({name: choices}) for name in ("$in", "$nin")),
    st.fixed_dictionaries({"$exists": st.booleans()}),
    st.fixed_dictionaries({"$gt": bounds, "$lte": bounds}),
)
filters = st.dictionaries(st.sampled_from([*KEYS, "absent"]), scalars | choices | operators, max_size=2)


def assert_brute_force(hits, entries, query, k):
    cosine = {
        entry["id"]: np.dot(entry["embedding"], query)
        / np.linalg.norm(entry["embedding"])
        / np.linalg.norm(query)
        for entry in entries
    }
    best = sorted(cosine.values(), reverse=True)[:k]
    assert [hit.score for hit in hits] == pytest.approx(best, abs=1e-5)
    assert [cosine[hit.id] for hit in hits] == pytest.approx(best, abs=1e-5)
    assert len(set(ids(hits))) == len(hits)


def test_search_and_scan_equal_brute_force_under_every_kind_of_filter(local, source):
    chance, normal = random.Random(1), np.random.default_rng(1).normal
    entries = [
        {
            "id": str(number),
            "content": "x",
            "embedding": normal(size=8),
            "metadata": {key: chance.choice(VALUES) for key in KEYS if chance.random() < 0.8},
        }
        for number in range(150)
    ]
    local.knowledge.put_many("s", entries)

    @settings(max_examples=150)
    @given(filters, st.sampled_from([1, 10, 1000]))
    def check(filter, k):
        passing = [entry for entry in entries if matches(entry["metadata"], filter)]
        query = normal(size=8)
        assert ids(local.knowledge.scan("s", filter)) == [entry["id"] for entry in passing]
        hits = local.knowledge.semantic_query("s", k=k, filter=filter, embedding=query)
        assert_brute_force(hits, passing, query, k)

    check()


def test_a_few_distant_matches_are_found_among_30000_near_ones(local, configure):
    normal = np.random.default_rng(2).normal
    query = np.ones(8)
    for session in "s", "s", "s", "other", "other", "third":
        near = query + normal(scale=0.01, size=(5000, 8))
        local.knowledge.put_many(
            session, [{"content": "x", "embedding": v, "metadata": {"run_id": "r2"}} for v in near]
        )
    far = [
        {"id": str(number), "content": "x", "embedding": normal(size=8) - query, "metadata": {"run_id": "r1"}}
        for number in range(15)
    ]
    local.knowledge.put_many("s", far)

    for cap in 2**28, 0:
        configure(MIRROR_BYTES=cap)
        hits = local.knowledge.semantic_query("s", filter={"run_id": "r1"}, embedding=query)
        assert_brute_force(hits, far, query, 10)
    local.erase()


def test_a_mirror_that_follows_random_changes_always_equals_pgvector(quick, configure, monkeypatch):
    chance = random.Random(3)
    words = [f"w{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    mirror.cache_clear()
    following = mirror()

    def text(lengths):
        return " ".join(chance.choices(words, k=chance.choice(lengths)))

    for _ in range(120):
        names = chance.sample("abcdefghijklmnop", chance.randint(1, 3))
        if (roll := chance.random()) < 0.7:
            entries = [
                {"id": name, "content": text([0, 5, 9, 40, 900]), "metadata": {"n": chance.randrange(4)}}
                for name in names
            ]
            quick.put_many("s", entries)
        elif roll < 0.97:
            quick.delete("s", names[0])
        else:
            quick.delete_session("s")
        if chance.random() < 0.3:
            continue

        search = ("s", text([1, 3]), 16, chance.choice([None, {"n": 1}, {"n": {"$gte": 1}}]))
        mode = chance.choice(["vector", "keyword", "hybrid"])
        results = []
        for cache, cap in (following, 2**28), (type(following)(), 0):
            monkeypatch.setattr("knowledge.search.searching.mirror", lambda cache=cache: cache)
            configure(MIRROR_BYTES=cap)
            hits = quick.semantic_query(*search, mode=mode)
            results.append({(hit.id, hit.revision, hit.content): hit.score for hit in hits})
        assert results[0] == pytest.approx(results[1], abs=1e-4)


def test_a_product_that_threads_share_is_whole_and_equal_rows_score_equally():
    matrix = np.random.default_rng(4).normal(size=(6001, 384)).astype(np.float32)
    matrix[::7] = matrix[0]
    for products in race(*[lambda: dot_products(matrix, matrix[1])] * 6):
        assert np.allclose(products, matrix @ matrix[1], atol=1e-3)
        assert len(set(products[::7])) == 1


def test_keyword_scores_are_bm25(quick, source):
    quick.put_many("s", noted("red red fox", "red hen", "blue hen sings loudly"))
    hits = quick.semantic_query("s", "the red", mode="keyword")
    weight = math.log(1 + 1.5 / 2.5)
    expected = [weight * 1.9 * 2 / (2 + 0.9), weight * 1.9 / (1 + 0.9 * (0.6 + 0.4 * 2 / 3))]
    assert [hit.score for hit in hits] == pytest.approx(expected)


def test_equal_scores_keep_write_order_and_a_long_entry_counts_once(quick, source):
    quick.put("s", "same " * 3000, id="long")
    quick.put_many("s", [{"id": name, "content": "same"} for name in "cab"])
    quick.put("s", "same", id="c")
    assert ids(quick.semantic_query("s", "same", k=3, mode="keyword")) == ["long", "c", "a"]


def test_megabytes_of_distinct_ids_stay_findable(local, source):
    content = " ".join(f"{number:09d}" for number in range(160_000))
    local.knowledge.put("s", content, embedding=[1])
    assert "000159999" in local.knowledge.semantic_query("s", "000159999", mode="keyword")[0].passage
