"""The 8-bit shortlist changes no result."""

import numpy as np
import pytest

from knowledge.search.mirror.shortlist import Shortlist
from knowledge.search.ranking import Evidence, rank


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


SHAPES = {
    "spread": lambda random, *shape: random.normal(size=shape),
    "closer than the rounding": lambda random, *shape: 1 + random.normal(size=shape) / 500,
    "one huge number": lambda random, *shape: random.standard_cauchy(size=shape) ** 3,
    "ties": lambda random, *shape: random.choice([-1.0, 1.0], size=shape),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("width", [1, 3, 70, 4_096])
def test_the_best_entries_are_the_same_with_and_without_it(shape, width):
    random = np.random.default_rng(width)
    vectors, entries = unit(SHAPES[shape](random, 400, width)), random.integers(150, size=400)
    shortlist = Shortlist(width)
    for count in range(40, 401, 20):
        query, k = unit(SHAPES[shape](random, width)), random.choice([1, 10, 500])
        mask = random.random(count) < 0.7 if count % 40 else None
        scores = np.vecdot(vectors, query)

        def best(rows, k=k, scores=scores):
            return [(rows[at], score) for at, score in rank(Evidence(entries[rows], scores[rows], None), k)]

        every_row = np.arange(count) if mask is None else np.flatnonzero(mask)
        assert best(shortlist.rows(vectors[:count], entries[:count], mask, query, k)) == best(every_row)


def test_it_rules_out_most_rows():
    vectors = unit(np.random.default_rng(0).normal(size=(5_000, 384)))
    assert len(Shortlist(384).rows(vectors, np.arange(5_000), None, vectors[0], 10)) < 250


def test_a_big_session_is_searched_exactly_through_edits_and_filters(local):
    vectors = unit(np.random.default_rng(1).normal(size=(1_200, 4_096)))
    entries = [
        {"id": str(at), "content": "x", "metadata": {"odd": at % 2}, "embedding": vector}
        for at, vector in enumerate(vectors)
    ]
    local.knowledge.put_many("big", entries)

    def found(**options):
        return [int(hit.id) for hit in local.knowledge.semantic_query("big", embedding=vectors[1], **options)]

    order = np.argsort(vectors @ -vectors[1]).tolist()
    assert found() == order[:10]
    local.knowledge.delete("big", "1")
    local.knowledge.put("big", "x", {"odd": 0}, id="5000", embedding=vectors[1])
    assert found() == [5000, *order[1:10]]
    assert found(filter={"odd": 1}) == [at for at in order[1:] if at % 2][:10]
