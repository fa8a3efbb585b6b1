"""Streams in the purge, an export and the admin's care, and their limits."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.operations.subjects import exported, file_of, records_of, restore
from threads.streams.models import Stream, StreamChunk, StreamProducer
from vendostore.contract.errors import AlreadyExists, Invalid, LimitExceeded
from vendostore.contract.stream_values import Producer
from vendostore.core.db import shard_of
from vendostore.core.purge import purge_expired


def test_the_purge_takes_an_expired_stream_with_its_chunks_and_producers(local, subject):
    for name in ("old", "kept"):
        local.streams.create(name, ttl_seconds=600)
        local.streams.append(name, [name], producer=Producer("p", 0, 0))
    Stream.objects.of(subject).filter(name="old").update(expires_at=datetime.now(UTC) - timedelta(seconds=1))
    assert b'"old"' not in exported(subject)
    assert purge_expired()["streams"] >= 1
    for model in (Stream, StreamChunk, StreamProducer):
        assert model.objects.filter(shard=shard_of(subject)).count() == 1
    assert local.streams.read("kept").items == ["kept"]


def test_readers_and_producers_go_on_in_an_imported_stream(local, subject):
    local.streams.create("a/b")
    offsets = [local.streams.append("a/b", [seq], producer=Producer("p", 0, seq)) for seq in range(600)]
    data = exported(subject)
    with pytest.raises(AlreadyExists, match="already has data"):
        restore(data)
    local.erase()
    restore(data)
    for seq in (599, 600):
        local.streams.append("a/b", [seq], producer=Producer("p", 0, seq))
    assert local.streams.read("a/b", offsets[597]).items == [598, 599, 600]


@pytest.mark.parametrize(
    "change", [{"reaches": 7}, {"data": "e30="}, {"data": "?"}, {"stream": "other"}], ids=str
)
def test_an_import_refuses_a_chunk_that_no_append_could_have_made(local, subject, change):
    local.streams.create("s")
    local.streams.append("s", [1])
    records = records_of(exported(subject))
    records[2] |= change
    local.erase()
    with pytest.raises(Invalid) as refusal:
        restore(file_of(records))
    assert (refusal.value.details["line"], refusal.value.details["field"]) == (3, *change)
    assert local.streams.get("s") is None


def test_a_full_stream_can_still_be_closed(local, settings):
    settings.VENDOSTORE = {**settings.VENDOSTORE, "MAX_STREAM_BYTES": 4}
    local.streams.create("s", content_type="text/plain")
    local.streams.append("s", "1234")
    with pytest.raises(LimitExceeded):
        local.streams.append("s", "5")
    settings.VENDOSTORE = {**settings.VENDOSTORE, "MAX_STREAM_BYTES": 1}
    local.streams.close("s")
    assert local.streams.read("s").closed
