"""A thread's own fields, its owner, its expiry and the listing."""

import threading

import pytest
from django.db import connection, transaction

from tests.support.waiting import race, wait_until
from tests.threads.transcripts import places, said
from vendostore import errors
from vendostore.core.db import shard_of


def test_create_get_update_delete(threads):
    thread = threads.create(title="Refund", metadata={"b": 1e23, "a": 1})
    assert threads.get(thread.id) == thread
    assert (thread.revision, thread.state, list(thread.metadata.items())) == (
        1,
        None,
        [("b", 1e23), ("a", 1)],
    )
    with pytest.raises(errors.AlreadyExists):
        threads.create(thread.id)

    updated = threads.update(thread.id, state={"z": "\x00", "a": 1}, expected_revision=1)
    assert (updated.revision, updated.title, updated.state) == (2, "Refund", {"z": "\x00", "a": 1})
    with pytest.raises(errors.RevisionConflict) as refusal:
        threads.update(thread.id, title="late", expected_revision=1)
    assert refusal.value.details == {"revision": 2}
    assert threads.update(thread.id, title="New").state == updated.state
    assert threads.update(thread.id, state=None).state is None

    threads.delete(thread.id)
    threads.delete(thread.id)
    assert threads.get(thread.id) is None
    with pytest.raises(errors.NotFound):
        threads.update(thread.id, title="gone")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("metadata", {"a": "\x00"}),
        ("metadata", {"\ud83d": 1}),
        ("metadata", []),
        ("metadata", {"a": "x" * 65_536}),
        ("ttl_seconds", 0),
        ("ttl_seconds", 1e300),
        ("ttl_seconds", True),
        ("title", 5),
    ],
)
def test_a_bad_field_is_named(threads, thread_id, name, value):
    with pytest.raises(errors.Invalid) as refusal:
        threads.create(thread_id, **{name: value})
    assert refusal.value.details["field"] == name
    assert threads.get(thread_id) is None


def test_another_subject_reads_nothing_and_is_told_why_writes_fail(threads, stranger, thread_id):
    threads.upsert_many(thread_id, said("a"))
    theirs = stranger.threads
    assert (theirs.get(thread_id), theirs.list(thread_id), theirs.list_threads().items) == (None, [], [])
    for write in (
        lambda: theirs.create(thread_id),
        lambda: theirs.append(thread_id, [{}], expected_tail=0),
        lambda: theirs.upsert_many(thread_id, said("a")),
        lambda: theirs.upsert(thread_id, {"id": "a"}, 0),
        lambda: theirs.pop(thread_id),
        lambda: theirs.delete(thread_id),
        lambda: theirs.fork(theirs.create().id, new_id=thread_id),
    ):
        with pytest.raises(errors.ThreadNotOwned, match="mint"):
            write()
    assert threads.messages(thread_id) == said("a")


def test_an_expired_thread_is_absent_with_no_purge_and_its_id_starts_empty(threads, stranger, thread_id):
    threads.upsert_many(thread_id, said("a"))
    threads.update(thread_id, ttl_seconds=0.05)
    wait_until(lambda: threads.get(thread_id) is None)
    assert (threads.list(thread_id), threads.list_threads().items) == ([], [])
    assert places(stranger.threads.upsert_many(thread_id, said("b"))) == [("b", 0, 1)]
    assert stranger.threads.get(thread_id).expires_at is None


def test_a_write_slides_the_expiry(threads):
    thread = threads.create(ttl_seconds=600)
    threads.append(thread.id, [{}])
    assert threads.get(thread.id).expires_at > thread.expires_at
    assert threads.update(thread.id, ttl_seconds=None).expires_at is None


def test_listing_is_by_last_activity_and_filters(threads):
    first, second, third = (threads.create(metadata={"n": number}).id for number in range(3))
    threads.append(first, [{}])
    assert [thread.id for thread in threads.list_threads().items] == [first, third, second]
    assert [thread.id for thread in threads.list_threads({"n": {"$lt": 2}}).items] == [first, second]
    with pytest.raises(errors.Invalid, match="cursor"):
        threads.list_threads(cursor="made up")


def walk(threads, between=lambda: None):
    page = threads.list_threads(limit=2)
    listed = [thread.id for thread in page.items]
    while page.next_cursor:
        between()
        page = threads.list_threads(limit=2, cursor=page.next_cursor)
        listed += [thread.id for thread in page.items]
    return listed


def test_listing_keeps_its_order_when_every_thread_moves_between_pages(threads):
    ids = [threads.create().id for _ in range(7)]
    assert walk(threads, lambda: [threads.append(each, [{}]) for each in reversed(ids)]) == ids[::-1]


def test_listing_keeps_its_order_inside_the_transaction_that_writes(local):
    threads = local.threads
    with transaction.atomic():
        ids = [threads.create().id for _ in range(7)]
        for each in reversed(ids):
            threads.append(each, [{}])
        assert walk(threads, lambda: [threads.append(each, [{}]) for each in ids]) == ids


def test_listing_neither_skips_nor_repeats_while_others_write(local):
    threads = local.threads
    ids = [threads.create().id for _ in range(12)]
    done = threading.Event()

    def write(mine):
        while not done.is_set():
            for each in mine:
                threads.append(each, [{}])

    def read():
        try:
            return [sorted(walk(threads)) for _ in range(25)]
        finally:
            done.set()

    assert race(read, lambda: write(ids[:6]), lambda: write(ids[6:])) == [[sorted(ids)] * 25, None, None]


def test_get_never_walks_the_subjects_other_threads(local, subject):
    plans = []

    def explain(execute, sql, params, many, context):
        execute(f"EXPLAIN ANALYZE {sql}", params, many, context)
        plans.append(str(context["cursor"].fetchall()))
        return execute(sql, params, many, context)

    with transaction.atomic(), connection.cursor() as cursor:
        # A private table of the same name, whose statistics are from when it was empty.
        cursor.execute("CREATE TEMP TABLE vendostore_threads (LIKE vendostore_threads INCLUDING ALL)")
        cursor.execute("ANALYZE vendostore_threads")
        fill = "(shard, subject, public_id) SELECT %s, %s, generate_series(1, 3000)::text"
        cursor.execute(f"INSERT INTO vendostore_threads {fill}", [shard_of(subject), subject])
        with connection.execute_wrapper(explain):
            assert local.threads.get("7").id == "7"
        transaction.set_rollback(True)
    assert "Rows Removed" not in plans[0]
