"""Real connections racing for one thread."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import transaction

from tests.support.waiting import race, wait_until
from tests.threads.transcripts import numbered, said
from threads.models import Message, Thread
from vendostore import errors
from vendostore.core.db import borrowing, rows


@pytest.fixture
def threads(local):
    return local.threads


def outcomes(results):
    return sorted(type(each).__name__ if isinstance(each, Exception) else "won" for each in results)


def behind(holder, waiter):
    """Run `waiter` so that it must wait for the lock that `holder` took, and return its result."""
    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            holder()
            waiting = pool.submit(waiter)
            blocked = (
                "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            )
            wait_until(lambda: borrowing(rows)(blocked))
        return waiting.exception() or waiting.result()


def test_batches_from_many_writers_stay_adjacent_and_a_follower_misses_none(threads, thread_id):
    def write(writer):
        for batch in range(25):
            threads.upsert_many(thread_id, said(*(f"{writer}.{batch}.{part}" for part in range(3))))

    def follow():
        seen = []
        wait_until(
            lambda: (
                seen.extend(threads.list(thread_id, after_seq=seen[-1].seq if seen else -1))
                or len(seen) >= 600
            )
        )
        return seen

    followed, *results = race(follow, *(partial(write, writer) for writer in range(8)))
    assert results == [None] * 8
    assert followed == threads.list(thread_id)
    assert [each.seq for each in followed] == list(range(600))
    for start in range(0, 600, 3):
        batch = followed[start].id.removesuffix(".0")
        assert [each.id for each in followed[start : start + 3]] == [f"{batch}.{part}" for part in range(3)]


def test_of_two_appends_at_one_tail_one_wins(threads, thread_id):
    threads.upsert_many(thread_id, numbered(6))
    append = partial(threads.append, thread_id, [{}], expected_tail=5)
    assert isinstance(behind(append, append), errors.SeqConflict)
    assert outcomes(race(*[partial(append, expected_tail=6)] * 4)) == ["SeqConflict"] * 3 + ["won"]


def test_of_two_edits_at_one_revision_one_wins(threads, thread_id):
    threads.upsert_many(thread_id, said("a"))
    edits = [partial(threads.upsert, thread_id, {"id": "a", "by": who}, 0, 1) for who in range(2)]
    assert behind(*edits).details == {"revision": 2}
    updates = [partial(threads.update, thread_id, state=who, expected_revision=1) for who in range(2)]
    assert behind(*updates).details == {"revision": 2}


def test_an_unchanged_message_saved_behind_a_clear_is_there(threads, thread_id):
    save = partial(threads.upsert_many, thread_id, said("a"))
    save()
    (written,) = behind(partial(threads.clear, thread_id), save)
    assert [(each.id, each.seq) for each in threads.list(thread_id)] == [("a", written.seq)]


def test_a_retry_racing_its_original_adds_nothing(threads, thread_id):
    results = race(*[partial(threads.append, thread_id, [{}], idempotency_key="k")] * 6)
    assert results == [results[0]] * 6
    assert len(threads.list(thread_id)) == 1


def test_no_two_callers_pop_the_same_message(threads, thread_id):
    threads.upsert_many(thread_id, numbered(120))
    popped = race(*[lambda: [each.seq for each in iter(partial(threads.pop, thread_id), None)]] * 6)
    assert sorted(seq for share in popped for seq in share) == list(range(120))


def test_of_two_compactions_one_wins(threads, thread_id):
    threads.upsert_many(thread_id, numbered(4))
    compact = partial(threads.compact, thread_id, threads.list(thread_id), [{"summary": True}])
    assert isinstance(behind(compact, compact), errors.RevisionConflict)
    assert threads.messages(thread_id) == [{"summary": True}]


def test_a_fork_behind_a_write_holds_the_whole_batch(threads, thread_id):
    threads.create(thread_id)
    fork = behind(partial(threads.upsert_many, thread_id, numbered(3)), partial(threads.fork, thread_id))
    assert threads.messages(fork.id) == numbered(3)


def test_a_write_racing_a_delete_leaves_no_orphan(threads, thread_id):
    write, delete = partial(threads.append, thread_id, [{}]), partial(threads.delete, thread_id)
    write()
    key = Thread.objects.get(public_id=thread_id).pk
    behind(write, delete)
    assert (threads.get(thread_id), Message.objects.filter(thread_id=key).count()) == (None, 0)
    write()
    assert [each.seq for each in behind(delete, write)] == [3]
    assert len(threads.list(thread_id)) == 1


def test_of_two_subjects_racing_for_an_id_one_owns_it(local, subject, thread_id):
    theirs = local.as_subject(f"not-{subject}").threads
    loser = behind(partial(local.threads.append, thread_id, [{}]), partial(theirs.append, thread_id, [{}]))
    assert isinstance(loser, errors.ThreadNotOwned)


def test_a_refusal_leaves_the_callers_transaction_usable_and_a_rollback_undoes_all(threads, thread_id):
    with pytest.raises(InterruptedError), transaction.atomic():
        threads.upsert_many(thread_id, said("a"))
        with pytest.raises(errors.SeqConflict):
            threads.append(thread_id, [{}], expected_tail=9)
        with pytest.raises(errors.AlreadyExists):
            threads.create(thread_id)
        assert threads.messages(thread_id) == said("a")
        raise InterruptedError
    assert threads.get(thread_id) is None


def test_two_forks_onto_each_others_source_are_both_refused(threads):
    first, second = threads.create().id, threads.create().id
    forks = [partial(threads.fork, first, new_id=second), partial(threads.fork, second, new_id=first)]
    assert outcomes(race(*forks * 4)) == ["AlreadyExists"] * 8
