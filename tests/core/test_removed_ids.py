"""An id that is used again goes on from its last revisions and positions and, after expiry, its TTL."""

import uuid
from datetime import timedelta
from functools import partial

import pytest
from django.db.models import F

from tests.support.waiting import race, wait_until
from threads.models import Thread
from vendostore.contract.errors import NotFound, RevisionConflict
from vendostore.core.db import borrowing, shard_of
from vendostore.core.models import Session, Tombstone
from vendostore.core.purge import purge_expired

PAST = "2020-01-01T00:00Z"


@pytest.fixture
def id():
    return uuid.uuid4().hex


@pytest.fixture(params=[False, True], ids=["unpurged", "purged"])
def expire(request, subject):
    @borrowing
    def expire_everything():
        for model in Thread, Session:
            model.objects.of(subject).update(expires_at=PAST)
        if request.param:
            purge_expired()

    return expire_everything


LOSING_A_MESSAGE = {
    "pop": lambda store, id: store.threads.pop(id),
    "delete_message": lambda store, id: store.threads.delete_message(id, "m"),
    "clear": lambda store, id: store.threads.clear(id),
    "prune": lambda store, id: store.threads.upsert_many(id, [{"id": "other"}], prune=True),
    "compact": lambda store, id: store.threads.compact(id, store.threads.list(id), []),
    "delete": lambda store, id: store.threads.delete(id),
    "erase": lambda store, id: store.erase(),
}


@pytest.mark.parametrize("lose", LOSING_A_MESSAGE.values(), ids=LOSING_A_MESSAGE)
def test_a_revision_read_before_a_message_was_removed_never_passes_on_its_successor(store, id, lose):
    threads = store.threads
    seen = [threads.upsert_many(id, [{"id": "m", "text": text}])[0] for text in ("one", "two")]
    assert [each.revision for each in seen] == [1, 2]
    lose(store, id)
    for text in "three", "four":
        (new,) = threads.upsert_many(id, [{"id": "m", "text": text}], prune=True)
        for stale in seen:
            with pytest.raises(RevisionConflict):
                threads.upsert(id, {"id": "m"}, new.seq, stale.revision)
            with pytest.raises(RevisionConflict):
                threads.compact(id, [{"id": "m", "revision": stale.revision}], [])
    assert threads.messages(id) == [{"id": "m", "text": "four"}]


def test_a_fork_onto_a_deleted_id_is_past_its_revisions(store, id):
    for each in id, f"{id}-source":
        store.threads.upsert_many(each, [{"id": "m"}])
    store.threads.delete(id)
    assert store.threads.fork(f"{id}-source", new_id=id).revision == 2
    assert store.threads.list(id)[0].revision == 2


LOSING_AN_ENTRY = {
    "delete": lambda store: store.knowledge.delete("s", "e"),
    "clear": lambda store: store.knowledge.delete_session("s"),
    "session": lambda store: store.sessions.delete("s"),
    "erase": lambda store: store.erase(),
}


@pytest.mark.parametrize("lose", LOSING_AN_ENTRY.values(), ids=LOSING_AN_ENTRY)
def test_a_revision_read_before_an_entry_was_removed_never_passes_on_its_successor(store, lose):
    put = partial(store.knowledge.put, "s", id="e", index=False)
    assert [put(text).revision for text in ("one", "two")] == [1, 2]
    lose(store)
    assert put("three").revision == 3
    with pytest.raises(RevisionConflict):
        store.knowledge.update("s", "e", "stale", expected_revision=1)


@pytest.mark.parametrize("erase", [False, True])
def test_nor_does_one_of_a_thread_a_session_or_a_toolset(store, id, erase):
    for domain, make, edit in [
        (store.threads, store.threads.create, partial(store.threads.update, id, title="x")),
        (store.sessions, store.sessions.put, partial(store.sessions.put, id, ttl_seconds=600)),
        (store.tools, partial(store.tools.put, tools=[]), partial(store.tools.put, id, [{"name": "x"}])),
    ]:
        assert make(id).revision == 1
        store.erase() if erase else domain.delete(id)
        with pytest.raises((RevisionConflict, NotFound)):
            edit(expected_revision=1)
        assert make(id).revision == 2
        with pytest.raises(RevisionConflict):
            edit(expected_revision=1)
        assert edit(expected_revision=2).revision == 3


def test_an_expired_id_starts_empty_with_its_ttl_and_past_its_positions(store, id, expire):
    store.threads.create(id, title="old", ttl_seconds=600)
    store.threads.upsert_many(id, [{"id": name} for name in "abc"])
    store.sessions.put(id, ttl_seconds=700)
    store.knowledge.put(id, "old", id="e", index=False)
    expire()

    store.threads.upsert_many(id, [{"id": "a"}])
    assert [(each.seq, each.revision) for each in store.threads.list(id, after_seq=2)] == [(3, 2)]
    thread = store.threads.get(id)
    assert (thread.title, thread.revision, (thread.expires_at - thread.updated_at).seconds) == ("", 2, 600)
    assert store.knowledge.put(id, "new", id="e", index=False).revision == 2
    session = store.sessions.get(id)
    assert (session.ttl_seconds, session.revision, session.expires_at > thread.expires_at) == (700, 2, True)


@pytest.mark.parametrize("way", ["delete", "erase", "say so"])
def test_an_expired_ttl_can_be_ended(store, id, expire, way):
    store.threads.create(id, ttl_seconds=600)
    store.sessions.put(id, ttl_seconds=600)
    expire()
    if way == "delete":
        store.threads.delete(id)
        store.sessions.delete(id)
    elif way == "erase":
        store.erase()
    else:
        store.threads.create(id)
        store.sessions.put(id, ttl_seconds=None)
    store.threads.append(id, [{}])
    assert store.threads.get(id).expires_at is store.sessions.put(id).expires_at is None


def test_another_subject_inherits_nothing_with_a_thread_id(store, stranger, id, expire):
    store.threads.create(id, ttl_seconds=600)
    store.threads.append(id, [{}])
    expire()
    (written,) = stranger.threads.upsert_many(id, [{"id": "m"}])
    assert (written.seq, written.revision, stranger.threads.get(id).ttl_seconds) == (0, 1, None)


def test_a_tombstone_is_purged_after_30_days(local, id):
    local.threads.append(id, [{}])
    local.threads.delete(id)
    ours = Tombstone.objects.filter(shard=shard_of(local.subject))
    for days, kept in (29, True), (1, False):
        ours.update(expires_at=F("expires_at") - timedelta(days=days))
        purge_expired()
        assert ours.exists() == kept


def test_racing_writers_and_deleters_never_repeat_a_position_or_a_revision(local, id):
    def write():
        return [local.threads.upsert_many(id, [{"id": "m", "n": uuid.uuid4().hex}])[0] for _ in range(60)]

    def delete():
        for _ in range(60):
            local.threads.delete(id)

    first, second, *deleted = race(write, write, delete, delete)
    assert deleted == [None, None]
    assert len({each.revision for each in first + second}) == 120


def test_an_update_by_hand_is_no_activity(local, id):
    older = local.threads.create(id, ttl_seconds=0.01)
    listed = [local.threads.create(), local.threads.create()][::-1]
    wait_until(lambda: local.threads.get(older.id) is None)
    for thread in older, *listed:
        Thread.objects.filter(public_id=thread.id).update(title="")
    assert [(each.id, each.updated_at) for each in local.threads.list_threads().items] == [
        (each.id, each.updated_at) for each in listed
    ]


def test_a_thread_deleted_by_hand_leaves_its_id_usable(local, id):
    local.threads.create(id)
    Thread.objects.filter(public_id=id).delete()
    assert local.threads.append(id, [{}])[0].seq == 0
