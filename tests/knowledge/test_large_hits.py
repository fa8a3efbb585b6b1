"""A small search cannot ask for more content than a page holds."""

import tracemalloc

import pytest

from vendostore.contract.errors import LimitExceeded
from vendostore.contract.limits import MIB


def store_entries(knowledge, count, size):
    """Each takes `size` bytes as JSON, with its empty metadata."""
    knowledge.put_many("s", [{"content": "é".ljust(size - 5), "embedding": [1, n]} for n in range(count)])


def test_hits_may_fill_a_page_and_one_more_is_refused_with_the_k_that_fits(quick, source, configure):
    store_entries(quick, 5, 100)
    configure(MAX_PAGE_BYTES=300)
    assert len(quick.semantic_query("s", k=3, embedding=[1, 0])) == 3
    with pytest.raises(LimitExceeded, match=r"k is past the limit MAX_PAGE_BYTES.*at most 3\."):
        quick.semantic_query("s", k=4, embedding=[1, 0])
    configure(MAX_PAGE_BYTES=299)
    with pytest.raises(LimitExceeded, match=r"at most 2\."):
        quick.semantic_query("s", k=3, embedding=[1, 0])


def test_the_best_hit_alone_always_fits(quick, source, configure):
    store_entries(quick, 2, 100)
    configure(MAX_PAGE_BYTES=10)
    assert [hit.score for hit in quick.semantic_query("s", k=1, embedding=[1, 0])] == [1]


def test_refused_hits_are_not_fetched(quick, configure):
    configure(MAX_EMBED_BYTES=16 * MIB)
    store_entries(quick, 8, MIB)
    configure(MAX_PAGE_BYTES=MIB, MIRROR_BYTES=0)
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceeded):
            quick.semantic_query("s", embedding=[1, 0])
        assert tracemalloc.get_traced_memory()[1] < MIB
    finally:
        tracemalloc.stop()
