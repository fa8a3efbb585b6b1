import uuid

import pytest

from tests.support.queries import round_trips

PHOTO = {"type": "file", "mediaType": "image/png", "url": "data:image/png;base64," + "A" * 100_000}


def said(text, role="user", **more):
    return {"role": role, "content": text, **more}


def listed(store):
    (thread,) = store.threads.list_threads().items
    return thread.preview, thread.message_count


@pytest.mark.parametrize(
    ("messages", "preview"),
    [
        (
            [said("Private rules", "system"), said("Hello!", "assistant"), said(" Order\n 1042?")],
            "Order 1042?",
        ),
        ([said("Private rules", "system"), said("Hello!", "assistant")], "Hello!"),
        ([{"role": "user", "parts": [PHOTO, {"type": "text", "text": "Is it torn?"}]}], "Is it torn?"),
        ([{"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Hi"}]}], "Hi"),
        ([said("a\0b \ud83d" + "注" * 300)], "a\ufffdb \ufffd" + "注" * 195),
        ([{"anything": 1}, said(None)], ""),
    ],
    ids=range(6),
)
def test_a_listing_shows_how_the_conversation_opens(store, messages, preview):
    store.threads.append(uuid.uuid4().hex, messages)
    assert listed(store) == listed(store) == (preview, len(messages))


def test_a_preview_is_kept_through_turns_and_never_outlives_its_text(local):
    threads, id = local.threads, local.threads.create().id
    assert listed(local) == ("", 0)
    threads.upsert_many(id, [said(f"Text {number}", id=str(number)) for number in range(6)])
    assert listed(local) == ("Text 0", 6)
    threads.append(id, [said("More")])
    with round_trips() as sent:
        assert listed(local) == ("Text 0", 7)
    assert len(sent) == 1

    threads.upsert_many(id, [said("Edited", id="0")])
    assert listed(local) == ("Edited", 7)
    threads.delete_message(id, "0")
    assert listed(local) == ("Text 1", 6)
    threads.fork(id, 2)
    threads.delete(id)
    assert listed(local) == ("Text 1", 2)
