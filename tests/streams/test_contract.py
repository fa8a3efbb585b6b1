"""Streams, through the sync store, its async twins and the client."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.waiting import race, wait_until
from vendostore.contract.errors import (
    AlreadyExists,
    ContentTypeMismatch,
    Forbidden,
    Invalid,
    NotFound,
    SeqConflict,
    StreamClosed,
)
from vendostore.contract.stream_values import Producer

NAME = "chat 1?/注文#%2F"
AWKWARD = [{"z": 1, "a": "a\0b x\ud83d 😀"}, [1, [2]], None, "", 2**70]


@pytest.fixture
def streams(store):
    store.streams.create(NAME)
    return store.streams


def test_items_come_back_exactly_and_a_reader_resumes_from_any_offset(streams):
    first = streams.append(NAME, AWKWARD)
    last = streams.append(NAME, [[]], close=True)
    whole = streams.read(NAME)
    assert (whole.items, whole.offset, whole.up_to_date, whole.closed) == ([*AWKWARD, []], last, True, True)
    assert list(whole.items[0]) == ["z", "a"]
    assert first < last and streams.read(NAME, first).items == [[]]
    assert not streams.read(NAME, last) and streams.read(NAME, "now") == streams.read(NAME, last)


@pytest.mark.parametrize(
    ("content_type", "parts"), [("text/plain", ["[]", " é\r\n"]), ("image/png", [b"\0\xff", b","])]
)
def test_text_and_bytes_are_joined_as_they_are(store, content_type, parts):
    store.streams.create("s", content_type=content_type)
    for part in parts:
        store.streams.append("s", part, content_type=content_type)
    chunk = store.streams.read("s")
    assert (chunk.text if isinstance(parts[0], str) else chunk.data) == parts[0] + parts[1]
    with pytest.raises(ContentTypeMismatch):
        store.streams.append("s", [1])


def test_a_long_stream_is_read_in_pages_and_only_the_last_is_closed(streams):
    items = [str(number) * 50_000 for number in range(7)]
    for item in items:
        streams.append(NAME, [item])
    streams.close(NAME)
    pages = [streams.read(NAME)]
    while not pages[-1].up_to_date:
        pages.append(streams.read(NAME, pages[-1].offset))
    assert [item for page in pages for item in page.items] == items
    assert [page.closed for page in pages] == [False, False, True]


def test_creating_again_finds_the_stream_unless_its_settings_differ(store):
    made = store.streams.create("s", content_type="TEXT/plain; charset=UTF-8", ttl_seconds=60)
    assert (made.content_type, made.ttl_seconds, made.expires_at) == ("text/plain; charset=UTF-8", 60, None)
    assert (
        store.streams.create("s", content_type="text/plain", ttl_seconds=60) == made == store.streams.get("s")
    )
    with pytest.raises(AlreadyExists, match="ttl_seconds, content_type"):
        store.streams.create("s")
    later = datetime.now(UTC) + timedelta(days=1)
    assert store.streams.create("t", expires_at=later).expires_at == later


def test_a_closed_stream_takes_no_more(streams):
    end = streams.append(NAME, [1])
    assert streams.close(NAME) == streams.close(NAME) == end
    with pytest.raises(StreamClosed) as refusal:
        streams.append(NAME, [2])
    assert refusal.value.details == {"offset": end}
    assert streams.get(NAME).closed and streams.read(NAME).items == [1]


def test_a_producers_appends_take_effect_once_in_order_and_a_later_epoch_fences_it(streams):
    race(*[lambda: streams.append(NAME, [0], producer=Producer("p", 0, 0))] * 4)
    with pytest.raises(SeqConflict) as gap:
        streams.append(NAME, [2], producer=Producer("p", 0, 2))
    assert gap.value.details == {"expected_seq": 1, "received_seq": 2}
    streams.append(NAME, ["new"], producer=Producer("p", 1, 0))
    with pytest.raises(Forbidden):
        streams.append(NAME, [1], producer=Producer("p", 0, 1))
    assert streams.read(NAME).items == [0, "new"]


def test_racing_appends_all_land_at_offsets_of_their_own(streams):
    offsets = race(*[lambda number=number: streams.append(NAME, [number]) for number in range(12)])
    assert streams.read(NAME).items == sorted(range(12), key=offsets.__getitem__)


def test_an_offset_of_a_deleted_stream_is_never_read_in_its_namesake(streams):
    old = streams.append(NAME, [1])
    streams.delete(NAME)
    assert streams.get(NAME) is None
    for call in (streams.read, streams.delete, streams.close):
        with pytest.raises(NotFound):
            call(NAME)
    streams.create(NAME)
    assert streams.append(NAME, [2]) > old
    with pytest.raises(NotFound, match="gone"):
        streams.read(NAME, old)


def test_names_are_private_to_a_subject(streams, stranger):
    streams.append(NAME, ["mine"])
    assert stranger.streams.get(NAME) is None
    stranger.streams.create(NAME)
    stranger.streams.append(NAME, ["theirs"], close=True)
    stranger.streams.delete(NAME)
    assert streams.read(NAME).items == ["mine"]


def test_an_expired_stream_reads_as_absent_and_frees_its_name(store):
    store.streams.create("s", expires_at=datetime.now(UTC) + timedelta(seconds=0.05))
    wait_until(lambda: store.streams.get("s") is None)
    with pytest.raises(NotFound):
        store.streams.append("s", [1])
    assert store.streams.create("s").expires_at is None


BAD = {
    "name": [lambda s, name=name: s.create(name) for name in ("", "a//b", "../x", "a/", "__ds/x", "a\0", 5)],
    "content_type": [lambda s: s.create("x", content_type="text/plain\r\nSet-Cookie: a")],
    "ttl_seconds": [lambda s: s.create("x", ttl_seconds=1.5), lambda s: s.create("x", ttl_seconds=-1)],
    "expires_at": [lambda s: s.create("x", expires_at=datetime(2100, 1, 1))],
    "data": [
        *(lambda s, data=data: s.append(NAME, data) for data in ([], "", {"a": 1}, [float("nan")], "\ud83d")),
        *(
            lambda s, data=data: s.append(NAME, data, content_type="application/json")
            for data in (
                b"1,2",
                b"NaN",
                b'"\xff"',
                "1".encode("utf-16"),
                b"[" * 200 + b"]" * 200,
                b"[" * 9_000,
            )
        ),
    ],
    "producer.id": [lambda s: s.append(NAME, [1], producer=Producer("a\nb", 0, 0))],
    "offset": [
        lambda s: s.read(NAME, "5"),
        lambda s: s.read(NAME, s.get(NAME).offset[:-1] + "1"),
        lambda s: s.read(NAME, s.get(NAME).offset[:-3] + "999"),
    ],
}


@pytest.mark.parametrize("field", BAD)
def test_bad_input_is_refused_by_name_and_stores_nothing(streams, field):
    streams.append(NAME, ["kept"])
    for call in BAD[field]:
        with pytest.raises(Invalid) as refusal:
            call(streams)
        assert refusal.value.details["field"] == field
    assert streams.read(NAME).items == ["kept"] and streams.get("x") is None
