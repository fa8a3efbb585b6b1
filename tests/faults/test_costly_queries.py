"""Input that is small and within every limit, but could cost far more than plain input of its size."""

import time

import pytest

from knowledge.search.terms import index_terms

METADATA = {str(key): key for key in range(1_000)}


def best_seconds(call, clock=time.perf_counter):
    def once():
        start = clock()
        call()
        return clock() - start

    return min(once() for _ in range(5))


def conditions(count, start=0):
    return {str(key): key for key in range(start, start + count)}


def test_postgresql_parses_metadata_once_however_many_conditions_there_are(local):
    local.knowledge.put_many("s", [{"content": "", "metadata": METADATA}] * 50)

    def scan(count):
        # The last condition fails, so that all are tried and no time goes into a reply.
        assert local.knowledge.scan("s", conditions(count - 1) | {"absent": 1}) == []

    assert best_seconds(lambda: scan(100)) < 20 * best_seconds(lambda: scan(1))


def test_the_mirror_parses_metadata_once_however_many_conditions_there_are(local):
    local.knowledge.put_many(
        "s", [{"content": "a", "metadata": METADATA | {"n": n}, "embedding": [1]} for n in range(50)]
    )
    new_keys = iter(range(0, 1_000, 100))

    def search(count):
        found = local.knowledge.semantic_query("s", None, 1, conditions(count, next(new_keys)), embedding=[1])
        assert len(found) == 1

    many = best_seconds(lambda: search(100), time.thread_time)
    assert many < 20 * best_seconds(lambda: search(1), time.thread_time)


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0301\uff9e", "\u0f73\u0f72"], ids=ascii)
def test_indexing_a_pile_of_combining_marks_takes_linear_time(marks):
    def seconds(count):
        return best_seconds(lambda: index_terms(f"a{marks * count} late"), time.thread_time)

    assert index_terms(f"a{marks * 100} late").endswith(" late")
    assert seconds(8_000) < 40 * seconds(500)
