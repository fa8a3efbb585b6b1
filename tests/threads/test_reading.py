import json
from urllib.parse import quote

import pytest

from tests.threads.transcripts import numbered, said
from vendostore import errors

USER, REPLY = {"role": "user", "content": "hi"}, {"role": "assistant", "content": "done"}
SHAPES = {
    "chat": [
        *({"role": "assistant", "tool_calls": [{"id": call}]} for call in "12"),
        *({"role": "tool", "tool_call_id": call} for call in "12"),
    ],
    "responses": [
        *({"type": "function_call", "call_id": call} for call in "12"),
        *({"type": "function_call_output", "call_id": call} for call in "12"),
    ],
    "anthropic": [
        *({"role": "assistant", "content": [{"type": "tool_use", "id": call}]} for call in "12"),
        *({"role": "user", "content": [{"type": "tool_result", "tool_use_id": call}]} for call in "12"),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_last_is_exact_and_whole_turns_never_splits_a_call_from_its_result(threads, thread_id, shape):
    transcript = [USER, *SHAPES[shape], REPLY]
    threads.append(thread_id, transcript)
    for last, whole in enumerate([0, 1, 1, 1, 1, 5, 6, 6]):
        assert threads.messages(thread_id, last=last) == transcript[max(0, 6 - last) :]
        assert threads.messages(thread_id, last=last, whole_turns=True) == transcript[6 - whole :]


def test_whole_turns_passes_over_messages_of_any_other_shape(threads, thread_id):
    odd = [{"tool_calls": 5, "content": [1, {"type": []}], "type": {}}, {"tool_call_id": [], "call_id": "x"}]
    threads.append(thread_id, odd)
    assert threads.messages(thread_id, whole_turns=True) == odd


def test_after_seq_before_seq_and_last_combine(threads, thread_id):
    threads.upsert_many(thread_id, numbered(6))
    assert threads.messages(thread_id, after_seq=3) == said("m4", "m5")
    assert threads.messages(thread_id, after_seq=3, last=5) == said("m4", "m5")
    assert threads.messages(thread_id, after_seq=-1, last=1) == said("m5")
    assert threads.messages(thread_id, after_seq=5) == threads.messages(thread_id, before_seq=0) == []
    assert threads.messages(thread_id, before_seq=4, last=2) == said("m2", "m3")
    assert threads.messages(thread_id, after_seq=0, before_seq=2) == said("m1")


@pytest.mark.parametrize(
    ("name", "value"), [("last", -1), ("last", 1.5), ("after_seq", 2**63), ("whole_turns", 2)]
)
def test_a_bad_window_is_named(threads, thread_id, name, value):
    with pytest.raises(errors.Invalid) as refusal:
        threads.list(thread_id, **{name: value})
    assert refusal.value.details["field"] == name


def pages(api, thread_id, between=lambda: None, **query):
    url = f"/threads/{quote(thread_id)}/messages"
    page = api.get(url, params=query).json()
    yield [item["seq"] for item in page["items"]]
    while page["next_cursor"]:
        between()
        page = api.get(url, params={**query, "cursor": page["next_cursor"]}).json()
        yield [item["seq"] for item in page["items"]]


def test_pages_of_the_last_few_stay_put_while_others_append(api, local, thread_id):
    local.threads.upsert_many(thread_id, numbered(8))
    read = pages(api, thread_id, lambda: local.threads.append(thread_id, [{}]), last=5, limit=2)
    assert list(read) == [[3, 4], [5, 6], [7]]


def test_pages_skip_nothing_when_earlier_messages_go(api, local, thread_id):
    local.threads.upsert_many(thread_id, numbered(4))
    read = pages(api, thread_id, lambda: local.threads.delete_message(thread_id, "m0"), limit=2)
    assert list(read) == [[0, 1], [2, 3]]


@pytest.mark.parametrize("limit", [1, 2, 10])
def test_whole_turns_looks_past_the_first_page(api, local, thread_id, limit):
    local.threads.append(thread_id, [USER, *SHAPES["chat"], REPLY, USER])
    for last, expected in ((5, [5, 6]), (6, [1, 2, 3, 4, 5, 6])):
        read = pages(api, thread_id, last=last, whole_turns=True, limit=limit)
        assert [seq for page in read for seq in page] == expected


def test_a_page_ends_early_at_its_byte_limit_but_is_never_empty(local, thread_id, settings):
    local.threads.append(thread_id, [{"x": "a" * size} for size in (400, 400, 400, 2_000)])
    settings.VENDOSTORE = {"MAX_PAGE_BYTES": 1_000}
    sizes, cursor = [], None
    while not sizes or cursor:
        page = json.loads(local.threads.encoded_page(thread_id, cursor=cursor))
        sizes.append(len(page["items"]))
        cursor = page["next_cursor"]
    assert sizes == [2, 1, 1]
