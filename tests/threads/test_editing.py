"""`upsert`, `pop`, `delete_message`, `clear`, `compact` and `fork`."""

import pytest

from tests.threads.transcripts import numbered, places, said
from vendostore import errors


def test_upsert_takes_any_free_position_in_any_order(threads, thread_id):
    threads.create(thread_id)
    for seq in (2, 0, 1):
        threads.upsert(thread_id, *said(f"m{seq}"), seq)
    threads.upsert_many(thread_id, said("m3"))
    assert places(threads.list(thread_id)) == [(f"m{seq}", seq, 1) for seq in range(4)]


def test_upsert_needs_the_thread_and_a_free_position(threads, thread_id):
    with pytest.raises(errors.NotFound):
        threads.upsert(thread_id, *said("a"), 0)
    threads.upsert_many(thread_id, said("a", "b"))
    for taker in ("c", "b"):
        with pytest.raises(errors.SeqConflict, match="'a'"):
            threads.upsert(thread_id, *said(taker), 0)
    assert threads.messages(thread_id) == said("a", "b")


def test_upsert_with_a_revision_lands_only_on_it_and_never_creates(threads, thread_id):
    threads.upsert_many(thread_id, said("a"))
    assert threads.upsert(thread_id, {"id": "a", "v": 2}, 0, expected_revision=1).revision == 2
    assert threads.upsert(thread_id, {"id": "a", "v": 2}, 0).revision == 2
    for message_id, seq, current in (("a", 0, 2), ("absent", 1, None)):
        with pytest.raises(errors.RevisionConflict) as refusal:
            threads.upsert(thread_id, {"id": message_id}, seq, expected_revision=1)
        assert refusal.value.details == {"revision": current}
    assert threads.messages(thread_id) == [{"id": "a", "v": 2}]


def test_an_appended_message_is_edited_by_its_row_id(threads, thread_id):
    (row,) = threads.append(thread_id, [{"text": "secret"}])
    threads.upsert(thread_id, {"text": "redacted"}, row.seq, row.revision, message_id=row.id)
    assert threads.messages(thread_id) == [{"text": "redacted"}]
    with pytest.raises(errors.Invalid, match=r"message\.id"):
        threads.upsert(thread_id, {"id": "a"}, 5, message_id="b")


def test_removing_messages_never_frees_their_positions(threads, thread_id):
    threads.upsert_many(thread_id, said("a", "b", "c"))
    popped = threads.pop(thread_id)
    assert (popped.message, popped.seq) == (*said("c"), 2)
    threads.delete_message(thread_id, "a")
    threads.delete_message(thread_id, "a")
    assert threads.messages(thread_id) == said("b")
    threads.clear(thread_id)
    assert threads.pop(thread_id) is None
    assert places(threads.upsert_many(thread_id, said("d"))) == [("d", 3, 2)]


def test_removing_from_an_absent_thread_does_nothing(threads, thread_id):
    assert threads.pop(thread_id) is None
    threads.clear(thread_id)
    threads.delete_message(thread_id, "a")
    assert threads.get(thread_id) is None


def test_compact_keeps_what_arrived_meanwhile(threads, thread_id):
    threads.upsert_many(thread_id, numbered(10))
    read = threads.list(thread_id)
    threads.upsert_many(thread_id, said("m10"))
    assert places(threads.compact(thread_id, read, said("summary"))) == [("summary", 9, 1)]
    assert threads.messages(thread_id) == said("summary", "m10")


@pytest.mark.parametrize(
    "change",
    [
        lambda threads, thread_id: threads.clear(thread_id),
        lambda threads, thread_id: threads.delete_message(thread_id, "m0"),
        lambda threads, thread_id: threads.upsert_many(thread_id, [{"id": "m1"}]),
        lambda threads, thread_id: threads.compact(thread_id, threads.list(thread_id), numbered(3)),
        lambda threads, thread_id: (threads.pop(thread_id), threads.upsert_many(thread_id, [{"id": "m2"}])),
    ],
    ids=["cleared", "deleted", "edited", "compacted", "written again"],
)
def test_compact_fails_if_the_prefix_changed(threads, thread_id, change):
    threads.upsert_many(thread_id, numbered(3))
    read = threads.list(thread_id)
    change(threads, thread_id)
    before = threads.list(thread_id)
    with pytest.raises(errors.RevisionConflict):
        threads.compact(thread_id, read, said("summary"))
    assert threads.list(thread_id) == before


def test_compact_takes_only_a_prefix_and_no_more_messages_than_it(threads, thread_id):
    threads.upsert_many(thread_id, numbered(3))
    with pytest.raises(errors.RevisionConflict):
        threads.compact(thread_id, [{"id": "m1", "revision": 1}], [])
    with pytest.raises(errors.Invalid, match="outnumber"):
        threads.compact(thread_id, [{"id": "m0", "revision": 1}], said("a", "b"))
    with pytest.raises(errors.Invalid, match="replacing"):
        threads.compact(thread_id, [], [])
    assert threads.messages(thread_id) == numbered(3)


def test_compact_mints_ids_for_messages_whose_own_are_missing_or_taken(threads, thread_id):
    threads.upsert_many(thread_id, numbered(5))
    replacement = [{}, {"id": "x"}, {"id": "x"}, {"id": "m4", "other": True}]
    threads.compact(thread_id, threads.list(thread_id)[:4], replacement)
    assert threads.messages(thread_id) == replacement + said("m4")


def test_a_fork_is_an_independent_copy(threads, thread_id):
    threads.create(thread_id, title="Refund", metadata={"team": "a"})
    threads.update(thread_id, state={"paused": True})
    threads.upsert_many(thread_id, numbered(4))
    fork = threads.fork(thread_id, through_seq=1)
    assert (fork.title, fork.metadata, fork.state, fork.revision) == ("Refund", {"team": "a"}, None, 1)

    threads.upsert_many(fork.id, [{"id": "m0"}, {"id": "own"}])
    assert threads.messages(thread_id) == numbered(4)
    threads.delete(thread_id)
    assert places(threads.list(fork.id)) == [("m0", 0, 2), ("m1", 1, 1), ("own", 2, 1)]


def test_fork_needs_a_source_and_a_free_id(threads, thread_id):
    with pytest.raises(errors.NotFound):
        threads.fork(thread_id, 0)
    threads.upsert_many(thread_id, said("a"))
    with pytest.raises(errors.AlreadyExists):
        threads.fork(thread_id, 0, new_id=thread_id)
    assert threads.fork(thread_id, new_id=f"copy of {thread_id}").id == f"copy of {thread_id}"
