"""Batch writes that land only on what their writer has seen."""

import uuid

import pytest

from tests.support.waiting import race
from vendostore.contract.errors import Invalid, NotFound, RevisionConflict

each_write = pytest.mark.parametrize("write", ["append", "upsert_many"])


@pytest.fixture
def id():
    return uuid.uuid4().hex


@each_write
def test_a_write_that_demands_the_thread_never_brings_it_back(store, id, write):
    store.threads.create(id)
    assert getattr(store.threads, write)(id, [{"id": "a"}], must_exist=True)
    store.threads.delete(id)
    with pytest.raises(NotFound):
        getattr(store.threads, write)(id, [{"id": "b"}], must_exist=True)
    with pytest.raises(RevisionConflict):
        getattr(store.threads, write)(id, [{"id": "b"}], expected_revisions={"a": 1})
    assert store.threads.get(id) is None


@each_write
@pytest.mark.parametrize(("guards", "truth"), [({"a": 1}, 2), ({"b": 1, "a": None}, 2), ({"c": 1}, None)])
def test_a_stale_guard_refuses_the_whole_batch_and_names_the_message(store, id, write, guards, truth):
    store.threads.upsert_many(id, [{"id": "a"}, {"id": "b"}], expected_revisions={"a": None})
    store.threads.upsert_many(id, [{"id": "a", "v": 2}], expected_revisions={"a": 1, "b": 1, "c": None})
    before = store.threads.list(id)
    with pytest.raises(RevisionConflict) as refusal:
        getattr(store.threads, write)(id, [{"id": "b", "v": 2}, {"id": "d"}], expected_revisions=guards)
    assert refusal.value.details == {"id": list(guards)[-1], "revision": truth}
    assert store.threads.list(id) == before


def test_of_racing_guarded_batches_one_wins(local, id):
    local.threads.upsert_many(id, [{"id": "a"}])
    ends = race(
        *(
            lambda n=n: local.threads.upsert_many(id, [{"id": "a", "by": n}], expected_revisions={"a": 1})
            for n in range(6)
        )
    )
    assert sorted(type(each).__name__ for each in ends) == [*["RevisionConflict"] * 5, "list"]


@pytest.mark.parametrize("guards", [["a"], {"a": 0}, {"a": "1"}, {"a": True}, {"a/b": 1}])
def test_a_bad_guard_is_refused(store, id, guards):
    with pytest.raises(Invalid, match="expected_revisions"):
        store.threads.upsert_many(id, [{"id": "a"}], expected_revisions=guards)
