from functools import partial

import pytest

from tests.support.waiting import race, wait_until
from vendostore import errors


def test_put_creates_and_then_changes_by_revision(store):
    sessions = store.sessions
    with pytest.raises(errors.RevisionConflict):
        sessions.put("s1", expected_revision=1)
    assert sessions.get("s1") is None

    created = sessions.put("s1", ttl_seconds=600)
    assert (created.revision, created.ttl_seconds) == (1, 600)
    assert sessions.get("s1") == created
    assert sessions.put("s1").expires_at > created.expires_at
    assert sessions.put("s1", ttl_seconds=None, expected_revision=1).expires_at is None
    with pytest.raises(errors.RevisionConflict) as refusal:
        sessions.put("s1", ttl_seconds=5, expected_revision=1)
    assert refusal.value.details == {"revision": 2}


def test_two_subjects_can_have_the_same_id(store, stranger):
    mine = store.sessions.put("s1")
    assert stranger.sessions.get("s1") is None
    stranger.sessions.put("s1", ttl_seconds=5)
    stranger.sessions.delete("s1")
    assert store.sessions.get("s1") == mine


def test_an_expired_session_is_absent_with_no_purge_and_starts_anew(store):
    old = store.sessions.put("s1", ttl_seconds=0.05)
    wait_until(lambda: store.sessions.get("s1") is None)
    assert store.sessions.list().items == []
    new = store.sessions.put("s1")
    assert (new.ttl_seconds, new.revision) == (0.05, 2)
    assert new.fingerprint != old.fingerprint


def test_listing_is_paged_by_id(store):
    for session_id in "cab":
        store.sessions.put(session_id)
    first = store.sessions.list(limit=2)
    second = store.sessions.list(limit=2, cursor=first.next_cursor)
    assert [session.id for session in first.items + second.items] == ["a", "b", "c"]
    assert second.next_cursor is None


def test_racing_first_writes_share_one_session(local):
    assert len(set(race(*[partial(local.sessions.put, "s1")] * 8))) == 1


def test_racing_first_writes_get_a_revision_each(local):
    for session_id in "abcde":
        puts = [partial(local.sessions.put, session_id, ttl_seconds=ttl) for ttl in (100, 200)]
        assert sorted(session.revision for session in race(*puts)) == [1, 2]
