"""`upsert_many` and `append`."""

import json

import pytest

from tests.support.queries import round_trips
from tests.threads.transcripts import numbered, places, said
from vendostore import errors


def test_a_turn_creates_the_thread_and_keeps_the_order_given(threads, thread_id):
    written = threads.upsert_many(thread_id, said("b", "a"), title="Refund")
    assert places(written) == places(threads.list(thread_id)) == [("b", 0, 1), ("a", 1, 1)]
    assert threads.messages(thread_id) == said("b", "a")
    assert (threads.get(thread_id).title, threads.get(thread_id).revision) == ("Refund", 1)


def test_saving_a_long_list_again_writes_only_what_changed(threads, thread_id):
    messages = numbered(200)
    threads.upsert_many(thread_id, messages)
    messages[7]["content"] = "edited"
    written = threads.upsert_many(thread_id, messages + said("new"))
    assert [each for each in places(written) if each[2] != 1] == [("m7", 7, 2)]
    assert places(written)[-1] == ("new", 200, 1)
    assert places(threads.list(thread_id)) == places(written)


@pytest.mark.parametrize(
    "value",
    [
        {"zz": 1, "b": {"yy": 1.0, "a": 9007199254740993}},
        ["a\x00b", "x\ud83d", "\udc00\\ud83d", "  padded  ", "", "日本語 😀", "'\"\\%s %(x)s {}"],
        [10**400, -0.0, 1e23, 5e-324, None, True],
        "data:image/png;base64," + "QUJD" * 750_000,
    ],
    ids=["key order", "text", "numbers", "3 MB image"],
)
def test_a_message_comes_back_exactly(threads, thread_id, value):
    message = {"z": value, "id": "NULL"}
    threads.upsert_many(thread_id, [message])
    threads.append(thread_id, [message])
    assert json.dumps(threads.messages(thread_id)) == json.dumps([message, message])


def test_a_title_never_fails_a_turn(threads, thread_id):
    threads.upsert_many(thread_id, said("a"), title="cut \ud83d" + "\x00" + "x" * 999)
    assert threads.get(thread_id).title == "cut \ufffd\ufffd" + "x" * 249


def test_only_a_new_title_changes_the_threads_revision(threads, thread_id):
    threads.upsert_many(thread_id, said("a"), title="one")
    threads.upsert_many(thread_id, said("b"))
    threads.append(thread_id, [{}], title="one")
    assert (threads.get(thread_id).title, threads.get(thread_id).revision) == ("one", 1)
    threads.append(thread_id, [{}], title="two")
    assert (threads.get(thread_id).title, threads.get(thread_id).revision) == ("two", 2)


def test_an_empty_batch_does_nothing(threads, thread_id):
    assert threads.upsert_many(thread_id, [], title="x") == threads.append(thread_id, []) == []
    assert threads.get(thread_id) is None
    threads.upsert_many(thread_id, said("a"))
    threads.upsert_many(thread_id, [], prune=True)
    assert threads.messages(thread_id) == said("a")


def test_prune_makes_the_batch_the_whole_transcript(threads, thread_id):
    threads.upsert_many(thread_id, said("u1", "a1"))
    threads.upsert_many(thread_id, said("u1", "a2"), prune=True)
    assert places(threads.list(thread_id)) == [("u1", 0, 1), ("a2", 2, 1)]


def test_prune_keeps_the_batchs_order_when_a_message_arrives_in_the_middle(threads, thread_id):
    threads.upsert_many(thread_id, said("u1", "a1", "u2"))
    threads.upsert_many(thread_id, said("u1", "a1b", "u2"), prune=True)
    assert places(threads.list(thread_id)) == [("u1", 0, 1), ("a1b", 3, 1), ("u2", 4, 2)]


def test_append_keeps_messages_that_share_an_id_or_are_identical(threads, thread_id):
    messages = [{"id": "__fake_id__", "n": 1}, {"id": "__fake_id__", "n": 2}, {"same": 1}, {"same": 1}]
    written = threads.append(thread_id, messages)
    assert len({each.id for each in written}) == 4
    assert threads.messages(thread_id) == messages


def test_a_repeated_idempotency_key_adds_nothing_even_after_a_clear(threads, thread_id):
    first = threads.append(thread_id, said("a", "b"), idempotency_key="clé 1", expected_tail=-1)
    assert threads.append(thread_id, said("a", "b"), idempotency_key="clé 1", expected_tail=-1) == first
    assert len(threads.list(thread_id)) == 2
    threads.clear(thread_id)
    assert threads.append(thread_id, said("a", "b"), idempotency_key="clé 1") == first
    assert threads.list(thread_id) == []


def test_an_idempotency_key_used_for_other_messages_is_refused(threads, thread_id):
    threads.append(thread_id, said("a"), idempotency_key="k")
    with pytest.raises(errors.AlreadyExists, match="'k'"):
        threads.append(thread_id, said("b"), idempotency_key="k")
    assert threads.messages(thread_id) == said("a")


def test_expected_tail_is_the_last_message_that_exists(threads, thread_id):
    with pytest.raises(errors.SeqConflict) as refusal:
        threads.append(thread_id, [{}], expected_tail=0)
    assert refusal.value.details == {"tail": -1}
    assert threads.get(thread_id) is None

    threads.upsert_many(thread_id, said("a", "b"), expected_tail=-1)
    threads.pop(thread_id)
    with pytest.raises(errors.SeqConflict):
        threads.upsert_many(thread_id, said("c"), expected_tail=1)
    assert places(threads.upsert_many(thread_id, said("c"), expected_tail=0)) == [("c", 2, 2)]


def nested(depth):
    return {"id": "deep"} if depth == 1 else {"id": "deep", "in": nested(depth - 1)}


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"id": ""}, "messages[1].id"),
        ({"id": 5}, "messages[1].id"),
        ({"id": "a/b"}, "messages[1].id"),
        ({"id": "a\x00"}, "messages[1].id"),
        ({"id": "x" * 256}, "messages[1].id"),
        ({}, "messages[1].id"),
        ({"id": "good"}, "messages"),
        ("text", "messages[1]"),
        ({"id": "b", "n": float("nan")}, "messages[1]"),
        ({"id": "b", "n": b"bytes"}, "messages[1]"),
        ({"id": "b", 1: "integer key"}, "messages[1]"),
        (nested(101), "messages[1]"),
    ],
)
def test_one_bad_message_is_named_and_nothing_is_written(threads, thread_id, bad, field):
    with pytest.raises(errors.Invalid) as refusal:
        threads.upsert_many(thread_id, [*said("good"), bad])
    assert refusal.value.details["field"] == field
    assert threads.get(thread_id) is None


def test_batches_at_the_limits_are_stored_and_past_them_refused(threads, thread_id):
    threads.append(thread_id, [nested(100)] + [{}] * 4_999)
    assert len(threads.list(thread_id)) == 5_000
    with pytest.raises(errors.LimitExceeded, match="MAX_BATCH_ITEMS"):
        threads.append(thread_id, [{}] * 5_001)
    with pytest.raises(errors.LimitExceeded, match="MAX_PAYLOAD_BYTES"):
        threads.append(thread_id, [{"x": "é" * 8 * 1024 * 1024}])


@pytest.mark.parametrize("length", [1, 2_000])
def test_a_turn_and_a_read_are_one_round_trip_each(local, thread_id, length):
    local.threads.upsert_many(thread_id, numbered(length))
    with round_trips() as sent:
        local.threads.upsert_many(thread_id, said("m0", "new"), title="t", expected_tail=length - 1)
        local.threads.append(thread_id, said("x"), idempotency_key="k")
        local.threads.upsert_many(f"new {thread_id}", said("a"), prune=True)
        local.threads.list(thread_id, last=50, whole_turns=True)
        local.threads.pop(thread_id)
    assert len(sent) == 5
