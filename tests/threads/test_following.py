"""A follower hears of every change to a thread."""

import asyncio
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest
from django.db import transaction

from tests.elicitation.examples import open_socket
from tests.operations.subjects import exported, restore
from tests.support.servers import make_key
from tests.support.waiting import wait_until
from threads import following
from threads.models import Change, Thread
from vendostore.contract.errors import Conflict, Invalid, NotFound
from vendostore.core.waiting.hub import RECHECK_SECONDS


@pytest.fixture
def id():
    return uuid.uuid4().hex


def ids(changes):
    return [each.id for each in changes.messages], changes.removed, changes.reset


def write_anything(threads, id, random):
    def message():
        return {"id": f"m{random.randrange(12)}", "text": random.random()}

    def batch():
        return list({each["id"]: each for each in (message() for _ in range(random.randint(1, 4)))}.values())

    common = [
        lambda: threads.append(id, batch()),
        lambda: threads.upsert_many(id, batch()),
        lambda: threads.upsert(id, message(), random.randrange(60)),
        lambda: threads.pop(id),
        lambda: threads.delete_message(id, message()["id"]),
        lambda: threads.compact(id, threads.list(id)[:3], [message()]),
    ]
    rare = [
        lambda: threads.upsert_many(id, batch(), prune=True),
        lambda: threads.clear(id),
        lambda: threads.delete(id),
    ]
    with suppress(Conflict, Invalid, NotFound):
        random.choice(common * 4 + rare)()


@pytest.mark.parametrize("seed", range(4))
def test_a_follower_that_reads_in_small_pages_among_writes_ends_with_the_transcript(local, id, seed):
    threads, random, cursor, copy = local.threads, Random(seed), None, []
    for _ in range(60):
        for _ in range(random.randrange(4)):
            write_anything(threads, id, random)
        changes = threads.changes(id, cursor, limit=2)
        cursor, copy = changes.cursor, changes.apply_to(copy)
        if not changes.more:
            assert copy == threads.list(id)
            assert [each.message_count for each in threads.list_threads().items] in ([len(copy)], [])


def test_a_follower_beside_racing_writers_misses_nothing(local, id):
    def write(seed):
        random = Random(seed)
        for _ in range(80):
            write_anything(local.threads, id, random)

    cursor, copy = None, []
    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, seed) for seed in range(3)]
        while True:
            is_over = all(writer.done() for writer in writers)
            changes = local.threads.changes(id, cursor, limit=3)
            cursor, copy = changes.cursor, changes.apply_to(copy)
            if is_over and not changes.more:
                break
    assert [writer.result() for writer in writers] == [None] * 3
    assert copy == local.threads.list(id)


def test_only_what_changed_is_sent(store, id):
    threads = store.threads
    absent = threads.changes(id)
    assert (absent.thread, absent.reset) == (None, True)
    threads.upsert_many(id, [{"id": "a"}, {"id": "b"}, {"id": "c"}])
    first = threads.changes(id, absent.cursor, last=2)
    assert ids(first) == (["b", "c"], [], True)

    threads.upsert_many(id, [{"id": "a"}, {"id": "b", "edited": True}, {"id": "d"}], title="Renamed")
    threads.delete_message(id, "c")
    second = threads.changes(id, first.cursor)
    assert (ids(second), second.thread.title) == ((["b", "d"], ["c"], False), "Renamed")
    assert second.messages[0].created_at == first.messages[0].created_at < second.messages[1].created_at
    assert threads.wait_changes(id, second.cursor, 0.05).cursor == second.cursor

    threads.delete(id)
    gone = threads.wait_changes(id, second.cursor)
    assert (gone.thread, gone.reset, gone.cursor) == (None, True, absent.cursor)


@pytest.mark.parametrize("cursor", ["", "1-2", "a-b-c-d", "9" * 30 + "-1-1-1"])
def test_a_mangled_cursor_is_refused(store, id, cursor):
    for read in store.threads.changes, store.threads.wait_changes:
        with pytest.raises(Invalid, match="cursor"):
            read(id, cursor)


def test_the_record_of_changes_is_bounded_and_kept_only_for_followed_threads(local, id, settings):
    threads, records = local.threads, Change.objects.filter(thread__public_id=id)
    messages = [{"id": str(number)} for number in range(300)]
    threads.upsert_many(id, messages)
    threads.pop(id)
    assert not records.exists()

    start = threads.changes(id).cursor
    threads.upsert_many(id, [{**each, "v": 2} for each in messages[:150]])
    middle = threads.changes(id, start)
    threads.upsert_many(id, [{**each, "v": 2} for each in messages[150:299]])
    assert records.count() <= 200
    assert [each.reset for each in (middle, threads.changes(id, middle.cursor))] == [False, False]
    assert threads.changes(id, start).reset
    settings.VENDOSTORE = {"MAX_PAGE_BYTES": 1_000}
    assert (paged := threads.changes(id, middle.cursor)).reset and paged.more


def test_a_follower_from_before_a_long_absence_starts_again(local, id):
    local.threads.upsert_many(id, [{"id": "a"}])
    cursor = local.threads.changes(id).cursor
    Thread.objects.filter(public_id=id).update(followed_until=None)
    local.threads.upsert_many(id, [{"id": "a", "v": 2}])
    assert ids(local.threads.changes(id, cursor)) == (["a"], [], True)


@pytest.mark.parametrize("follower", ["local", "remote"])
def test_the_iterator_is_nudged_from_another_process_and_ends_with_its_store(local, remote, id, follower):
    reader, writer = (local, remote) if follower == "local" else (remote, local)
    writer.threads.create(id)
    heard, delays = [], []
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(lambda: [heard.append(each) for each in reader.threads.follow(id)])
        for count in range(1, 10):
            wait_until(lambda count=count: len(heard) == count)
            time.sleep(0.05)  # So that it has gone back to waiting.
            began = time.monotonic()
            writer.threads.append(id, [{}])
            wait_until(lambda count=count: len(heard) > count)
            delays.append(time.monotonic() - began)
        wait_until(lambda: reader.threads.close() or following.done())
    assert [len(each.messages) for each in heard] == [0, *[1] * 9]
    assert following.exception() is None and sorted(delays)[4] < RECHECK_SECONDS / 2


async def test_the_async_iterator_hears_of_creation_and_of_expiry(remote, id):
    follower = remote.threads.afollow(id)
    assert (await anext(follower)).thread is None
    made = asyncio.ensure_future(anext(follower))
    await remote.threads.acreate(id)
    assert (await made).thread.id == id
    await remote.threads.aupdate(id, ttl_seconds=0.2)
    assert await anext(each async for each in follower if each.thread is None)


def test_records_that_are_dropped_during_a_read_make_it_a_reset(local, id, monkeypatch):
    messages = [{"id": str(number)} for number in range(201)]
    local.threads.upsert_many(id, messages)
    cursor, read = local.threads.changes(id).cursor, following.payload_rows
    local.threads.upsert_many(id, [{"id": "0", "v": 2}])

    def after_a_large_edit(*arguments):
        local.threads.upsert_many(id, [{**each, "v": 2} for each in messages[1:]])
        return read(*arguments)

    monkeypatch.setattr(following, "payload_rows", after_a_large_edit)
    assert local.threads.changes(id, cursor).reset


def test_an_import_is_a_new_start(local, subject, id):
    local.threads.upsert_many(id, [{"id": "a"}, {"id": "b"}])
    data = exported(subject)
    local.threads.upsert_many(id, [{"id": "lost"}])
    cursor = local.threads.changes(id).cursor
    local.erase()
    restore(data)
    page = local.threads.changes(id, limit=1)
    assert ids(local.threads.changes(id, page.cursor)) == (["b"], [], False)
    local.threads.upsert_many(id, [{"id": "c"}])
    assert ids(local.threads.changes(id, cursor)) == (["a", "b", "c"], [], True)


def test_a_follower_of_the_last_few_gets_no_older_message(local, id):
    local.threads.upsert_many(id, [{"id": each} for each in "abc"])
    first = local.threads.changes(id, last=1)
    local.threads.upsert_many(id, [{"id": each, "v": 2} for each in "acd"])
    later = local.threads.changes(id, first.cursor)
    assert [each.id for each in later.apply_to(first.messages)] == ["c", "d"]


def test_reading_changes_in_a_transaction_holds_no_lock(local, id):
    local.threads.create(id)
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        local.threads.changes(id)
        assert pool.submit(local.threads.append, id, [{}]).result(10)


def test_waiting_in_a_transaction_is_refused(local, id):
    with transaction.atomic(), pytest.raises(Invalid, match="transaction"):
        local.threads.wait_changes(id)


def test_the_socket_follows_and_goes_on_from_a_cursor(server, local, subject, id):
    key = make_key(subject, ["read"])
    local.threads.upsert_many(id, [{"id": str(number)} for number in range(120)])
    with open_socket(server, key) as socket:
        socket.subscribe("thread", id)
        pages = [socket.next()["changes"] for _ in range(2)]
        assert [(len(each["messages"]), each["reset"]) for each in pages] == [(100, True), (20, False)]
        local.threads.upsert_many(id, [{"id": "0", "edited": True}])
        (edited,) = (latest := socket.next()["changes"])["messages"]
        assert (edited["id"], edited["revision"]) == ("0", 2)
    local.threads.pop(id)
    with open_socket(server, key) as socket:
        socket.send(type="subscribe", topic="thread", id=id, cursor="mangled")
        assert socket.next()["error"]["details"] == {"field": "cursor"}
        socket.send(type="subscribe", topic="thread", id=id, cursor=latest["cursor"])
        assert socket.next()["type"] == "subscribed"
        changes = socket.next()["changes"]
        assert (changes["messages"], changes["removed"], changes["reset"]) == ([], ["119"], False)
