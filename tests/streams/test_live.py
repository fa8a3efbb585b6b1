"""The writer and the reader, blocking and async, in process and through the client."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.db import transaction

import vendostore
from tests.support.proxy import LossyProxy
from tests.support.queries import round_trips
from tests.support.waiting import race, wait_until
from threads.streams.models import Stream, StreamChunk
from threads.streams.tails import INBOX_BYTES, tails
from vendostore.contract.errors import AlreadyExists, LimitExceeded, NotFound, StreamClosed, VendostoreError
from vendostore.contract.limits import Limits
from vendostore.core.waiting.hub import hub


@pytest.fixture(params=["local", "remote"])
def streams(request, local):
    yield request.getfixturevalue(request.param).streams
    assert not tails._tails


def items_of(chunks):
    return [item for chunk in chunks for item in chunk.items]


def test_a_reader_gets_each_token_once_from_a_few_batches(streams, subject):
    streams.create("s")
    with ThreadPoolExecutor() as background:
        reading = background.submit(items_of, streams.follow("s"))
        with streams.writer("s") as writer:
            for number in range(3_000):
                writer.write(number)
        assert reading.result(30) == list(range(3_000))
    assert StreamChunk.objects.filter(stream__subject=subject).count() < 100


async def test_async_readers_hold_no_thread_and_get_each_token_before_the_next_is_written(streams):
    async with streams.awriter("s", content_type="text/plain", ttl_seconds=60) as writer:
        readers = [streams.afollow("s") for _ in range(40)]
        for token in ("Hel", "lo", " 😀"):
            waiting = asyncio.gather(*map(anext, readers))
            await writer.write(token)
            assert {chunk.text for chunk in await waiting} == {token}
    assert [[chunk async for chunk in reader] for reader in readers] == [[]] * 40


def test_a_reader_resumes_from_its_last_chunk(streams):
    with streams.writer("s") as writer:
        writer.write("seen")
        seen = next(streams.follow("s"))
        writer.write("missed")
    assert items_of(streams.follow("s", seen.offset)) == ["missed"]


def test_a_reader_that_falls_behind_misses_nothing(streams):
    streams.create("s")
    feed = streams.feed("s", "now")
    assert not feed.next(0.05)
    items = [str(number) * (INBOX_BYTES // 3) for number in range(10)] + ["x" * INBOX_BYTES, "last"]
    for item in items:
        streams.append("s", [item])
    assert len(getattr(feed, "_inbox", "")) <= INBOX_BYTES
    chunks = [feed.next(5)]
    while not chunks[-1].up_to_date:
        chunks.append(feed.next(5))
    feed.close()
    assert items_of(chunks) == items


def test_a_reader_of_a_dead_writer_keeps_its_text_and_times_out(streams):
    streams.create("s")
    streams.append("s", ["half"])
    reader = streams.follow("s", timeout=0.1)
    assert next(reader).items == ["half"]
    with pytest.raises(TimeoutError):
        next(reader)


@pytest.mark.parametrize("remove", [lambda store: store.streams.delete("s"), lambda store: store.erase()])
def test_a_waiting_reader_learns_that_the_stream_is_gone(streams, local, subject, remove):
    streams.create("s")
    with ThreadPoolExecutor() as background:
        reading = background.submit(list, streams.follow("s", timeout=20))
        wait_until(Stream.objects.filter(subject=subject, followed_by__isnull=False).exists)
        remove(local)
        assert isinstance(reading.exception(10), NotFound)


def test_a_waiting_reader_keeps_a_stream_alive(streams):
    streams.create("s", ttl_seconds=2)
    with pytest.raises(TimeoutError):
        next(streams.follow("s", timeout=2.5))
    assert streams.get("s")


def test_closing_a_stream_stops_its_writer(streams):
    with pytest.raises(StreamClosed), streams.writer("s") as writer:
        writer.write("kept")
        writer.flush()
        streams.close("s")
        wait_until(lambda: writer.write("late"))
    assert streams.read("s").items == ["kept"]


def test_an_error_in_the_block_keeps_what_was_written_and_frees_the_readers(streams):
    with pytest.raises(KeyError), streams.writer("s") as writer:
        writer.write("half")
        raise KeyError
    assert items_of(streams.follow("s", timeout=0)) == ["half"]


async def test_a_cancelled_writer_keeps_what_was_written_and_frees_the_readers(streams):
    async def reply():
        async with streams.awriter("s") as writer:
            await writer.write("half")
            asyncio.current_task().cancel()
            await asyncio.Event().wait()

    await asyncio.wait([asyncio.create_task(reply())])
    chunk = await streams.aread("s")
    assert (chunk.items, chunk.closed) == (["half"], True)


def test_a_refused_batch_is_raised_and_frees_the_readers(streams):
    with pytest.raises(LimitExceeded), streams.writer("s") as writer:
        writer.write("kept")
        writer.write("x" * Limits().max_append_bytes)
        writer.write("after the gap")
    assert items_of(streams.follow("s", timeout=0)) == ["kept"]


def test_of_two_writers_of_one_reply_only_one_is_heard(streams):
    both_in, both_tried = threading.Barrier(2), threading.Barrier(2)

    def reply(who):
        with streams.writer("s") as writer:
            both_in.wait(30)
            writer.write(who)
            try:
                writer.flush()
            finally:
                both_tried.wait(30)
            writer.write(who)
        return who

    results = race(lambda: reply("a"), lambda: reply("b"))
    (winner,) = [each for each in results if not isinstance(each, AlreadyExists)]
    assert items_of(streams.follow("s")) == [winner, winner]


def test_a_loop_that_shuts_down_lets_its_writer_send_the_rest_and_close(streams):
    async def reply(written):
        async with streams.awriter("s") as writer:
            await writer.write("half")
            written.set()
            await asyncio.Event().wait()

    async def main():
        written = asyncio.Event()
        task = asyncio.create_task(reply(written))
        await written.wait()
        return task

    with ThreadPoolExecutor() as background:
        assert background.submit(asyncio.run, main()).result(30).cancelled()
    chunk = streams.read("s")
    assert (chunk.items, chunk.closed) == (["half"], True)


async def test_a_writer_that_is_used_again_is_refused_and_swallows_nothing(streams):
    blocking, awaited = streams.writer("s"), streams.awriter("t")
    with blocking:
        pass
    async with awaited:
        pass
    streams.delete("s")
    streams.delete("t")
    with pytest.raises(RuntimeError, match="new one"), blocking:
        blocking.write("swallowed")
    with pytest.raises(RuntimeError, match="new one"):
        async with awaited:
            await awaited.write("swallowed")


def test_a_writer_leaves_its_streams_namesake_alone(streams):
    with pytest.raises(NotFound, match="gone"), streams.writer("s") as writer:
        writer.write("old")
        writer.flush()
        streams.delete("s")
        streams.create("s")
        writer.write("late")
    chunk = streams.read("s")
    assert (chunk.items, chunk.closed) == ([], False)


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_reader_gets_whole_characters_from_bytes_that_are_cut_anywhere(streams, is_async):
    streams.create("s", content_type="text/plain")
    reader = streams.afollow("s") if is_async else streams.follow("s")
    chunks, data = [], "a😀é".encode()
    for part in (data[:3], data[3:6], data[6:]):
        streams.append("s", part, content_type="text/plain")
        chunks.append(await anext(reader) if is_async else next(reader))
    await reader.aclose() if is_async else reader.close()
    assert [chunk.text for chunk in chunks] == ["a", "😀", "é"]
    assert streams.read("s", chunks[0].offset).text == "😀é"


def test_a_reader_with_no_time_to_wait_gets_what_came_while_it_was_busy(streams):
    streams.create("s")
    streams.append("s", [1])
    reader = streams.follow("s", timeout=0)
    assert next(reader).items == [1]
    streams.append("s", [2], close=True)
    assert items_of(reader) == [2]


def test_a_read_in_a_transaction_keeps_no_writer_waiting_and_still_renews_the_ttl(local, subject):
    local.streams.create("s", ttl_seconds=3600)
    local.streams.create("idle", ttl_seconds=3600)
    expiry = Stream.objects.of(subject).filter(name="idle").values_list("expires_at", flat=True)
    before = expiry.get()
    with ThreadPoolExecutor() as background, transaction.atomic():
        assert not local.streams.read("s") and not local.streams.read("idle")
        background.submit(local.streams.append, "s", [1], close=True).result(10)
        assert items_of(local.streams.follow("s")) == [1]
    assert expiry.get() > before


@pytest.mark.timeout(60)
def test_a_writer_refuses_a_stream_that_its_callers_transaction_holds(local):
    streams = local.streams
    for name in ("appended", "deleted", "free"):
        streams.create(name)
    with transaction.atomic():
        streams.create("created")
        streams.append("appended", [1])
        streams.delete("deleted")
        for name in ("created", "appended", "deleted"):
            with pytest.raises(RuntimeError, match="Commit first"):
                streams.writer(name)
        for name in ("free", "new"):
            with streams.writer(name) as writer:
                writer.write(name)
        transaction.set_rollback(True)
    assert streams.read("free").items + streams.read("new").items == ["free", "new"]


def test_a_writer_that_is_not_exclusive_goes_on_after_another(streams):
    first = streams.writer("s").__enter__()
    first.write(1)
    first.flush()
    with streams.writer("s", exclusive=False) as second:
        second.write(2)
    first.__exit__(None)
    assert streams.read("s").items == [1, 2]


def test_lost_replies_neither_double_a_batch_nor_skip_a_chunk(server, service_key, subject, local):
    proxy = LossyProxy(server.port)
    with (
        vendostore.connect(proxy.url, service_key, subject=subject) as lossy,
        lossy.streams.writer("s") as writer,
    ):
        reader = lossy.streams.follow("s")
        for number in range(2):
            proxy.replies_to_lose = 1
            writer.write(number)
            writer.flush()
            proxy.replies_to_lose = 1
            assert next(reader).items == [number]
    proxy.close()
    assert local.streams.read("s").items == [0, 1]


def test_get_gives_up_behind_a_proxy_that_refuses_only_head(remote, monkeypatch):
    remote.streams.create("s")
    send = httpx.Client.request

    def request(client, method, url, **options):
        if method == "HEAD":
            return httpx.Response(404, request=httpx.Request(method, url))
        return send(client, method, url, **options)

    monkeypatch.setattr(httpx.Client, "request", request)
    with pytest.raises(VendostoreError, match="answered 404"):
        remote.streams.get("s")


def test_an_append_is_one_round_trip_and_wakes_a_local_reader_with_its_data(local, monkeypatch):
    nudged = []
    monkeypatch.setattr(hub, "nudge", nudged.append)
    local.streams.create("s", ttl_seconds=60)
    feed = local.streams.feed("s", "-1")
    feed.next(0.01)
    with round_trips() as sent:
        local.streams.append("s", [1])
        assert feed.next(5).items == [1]
    feed.close()
    assert (len(sent), nudged) == (1, [])


def test_only_a_stream_that_another_process_follows_sends_nudges(local, remote, subject, monkeypatch):
    nudged = []
    monkeypatch.setattr(hub, "nudge", nudged.append)
    local.streams.create("s")
    local.streams.append("s", [1])
    remote.streams.read("s")
    local.streams.append("s", [2])
    assert nudged == []
    with ThreadPoolExecutor() as background:
        reading = background.submit(items_of, remote.streams.follow("s"))
        wait_until(Stream.objects.filter(subject=subject, followed_by__isnull=False).exists)
        local.streams.append("s", [3], close=True)
        assert reading.result(30) == [1, 2, 3]
    assert len(nudged) == 1


def test_a_reader_never_sees_an_append_that_is_rolled_back(local):
    local.streams.create("s")
    with ThreadPoolExecutor() as background:
        reading = background.submit(items_of, local.streams.follow("s"))
        wait_until(lambda: tails._tails)
        with transaction.atomic():
            local.streams.append("s", ["undone"])
            transaction.set_rollback(True)
        local.streams.append("s", ["kept"], close=True)
        assert reading.result(30) == ["kept"]
