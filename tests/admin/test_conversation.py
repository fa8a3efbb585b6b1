"""A thread reads as a conversation."""

import base64
import html
import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.admin import shapes
from tests.admin.pages import AWKWARD, AWKWARD_SHOWN, link, read, url_of
from threads.admin import messages
from threads.models import Message, Thread
from threads.shapes import read_message


@pytest.fixture
def save(local, subject):
    def append(batch):
        local.threads.append(subject, batch)
        return url_of(Thread.objects.get(public_id=subject))

    return append


def positions(page):
    return [int(seq) for seq in re.findall(r'id="seq-(\d+)"', page)]


@pytest.mark.parametrize("shape", shapes.EXCHANGES)
def test_each_shape_shows_roles_and_text_and_folds_its_tool_calls(viewer, save, shape):
    page = read(viewer, save(shapes.EXCHANGES[shape]))

    roles = list(dict.fromkeys(re.findall(r'data-role="(\w+)"', page)))
    assert roles == (["user", "assistant"] if shape == "vercel" else ["user", "assistant", "tool"])
    assert re.findall(r'<div class="vs-text" dir="auto">(.*?)</div>', page) == [shapes.ASK, shapes.REPLY]
    folds = re.findall(r"<summary>\s*(\w*)\s*<b>(\w*)</b> <code>(.*?)</code>", html.unescape(page))
    assert [fold[:2] for fold in folds] == [("Reasoning", ""), ("Call", "track"), ("Result", "track")]
    assert (folds[0][2], json.loads(folds[1][2]), folds[2][2]) == (
        shapes.THOUGHT,
        shapes.INPUT,
        shapes.RESULT,
    )
    image = viewer.get(re.search(r'<img src="([^"]*)" alt="Inline', page)[1])
    assert (image["Content-Type"], image.content) == ("image/png", base64.b64decode(shapes.PNG))


def test_any_other_message_is_shown_as_json(viewer, save):
    page = html.unescape(read(viewer, save([{"event": "handoff", "to": [1, 2.0]}, {}])))
    assert '<pre class="vs-json">{\n  "event": "handoff",\n  "to": [\n    1,\n    2.0\n  ]\n}</pre>' in page
    assert positions(page) == [0, 1]


MESSAGES = [message for exchange in shapes.EXCHANGES.values() for message in exchange]
WORDS = st.sampled_from(sorted(set(re.findall(r'"([\w-]+)"', json.dumps(MESSAGES)))))
VALUES = st.recursive(
    st.none() | st.booleans() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.data())
def test_a_known_shape_with_any_value_swapped_is_still_read(data):
    message = json.loads(json.dumps(data.draw(st.sampled_from(MESSAGES))))
    holder = message
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not isinstance(holder[key], dict | list) or data.draw(st.booleans()):
            break
        holder = holder[key]
    holder[key] = data.draw(VALUES)

    role, parts = read_message(message)
    assert isinstance(role, str) and parts
    assert all(isinstance(part.name, str) and isinstance(part.call_id, str) for part in parts)


def test_awkward_text_is_shown_as_text_and_the_stored_json_is_a_click_away(viewer, save):
    message = {"role": "user", "content": AWKWARD, "zz": 9007199254740993, "a": 1.0}
    page = read(viewer, save([message]))
    assert AWKWARD_SHOWN in page
    assert r"a\u0000b x\ud83d" in page

    raw = viewer.get(link(page, "Exactly as stored"))
    assert list(raw.json().items()) == list(message.items())
    assert (raw["Content-Type"], raw["Content-Security-Policy"]) == ("application/json", "sandbox")


def test_a_3_mb_image_is_shown_without_being_in_the_page(viewer, save, subject):
    picture = random.Random(1).randbytes(3_000_000)
    url = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "after it"}]
    page = read(viewer, save([{"role": "user", "content": content}]))

    assert len(page) < 30_000
    assert page.count("after it") == 2
    message = Message.objects.get(thread__public_id=subject)
    assert viewer.get(url_of(message, "image", 0)).content == picture
    assert len(read(viewer, url_of(message))) < 100_000
    assert [viewer.get(url_of(message, "image", index)).status_code for index in (1, 2)] == [404, 404]


@pytest.mark.parametrize(
    "url",
    ["https://example.com/seen.png", "data:image/svg+xml;base64,PHN2Zy8+", "data:text/html;base64,PGI+"],
)
def test_only_inline_raster_images_are_loaded(viewer, save, url):
    page = read(viewer, save([{"role": "user", "content": [{"type": "input_image", "image_url": url}]}]))
    assert "Inline image" not in page
    assert "<b>input_image</b>" in page


def test_a_message_of_very_many_parts_makes_a_small_page(viewer, save):
    page = read(viewer, save([{"role": "user", "content": [{"type": "text", "text": "word"}] * 20_000}]))
    assert len(page) < 50_000
    assert "19960 more parts" in page


def test_pages_cover_a_thread_in_both_directions(viewer, save):
    url = save([{"role": "user", "content": str(number)} for number in range(120)])
    first = read(viewer, url)
    second = read(viewer, url + link(first, "Next"))
    third = read(viewer, url + link(second, "Next"))

    assert positions(first) + positions(second) + positions(third) == list(range(120))
    assert (link(first, "Previous"), link(third, "Next")) == (None, None)
    assert positions(read(viewer, url + link(third, "Previous"))) == positions(second)
    assert positions(read(viewer, url + link(first, "Last"))) == list(range(70, 120))


def test_a_page_of_large_messages_ends_early(viewer, save, monkeypatch):
    monkeypatch.setattr(messages, "_PAGE_BYTES", 2_500)
    url = save([{"role": "user", "content": "x" * size} for size in (1_000, 1_000, 9_000, 10)])
    first = read(viewer, url)
    assert (positions(first), positions(read(viewer, url + link(first, "Next")))) == ([0, 1], [2])


def test_messages_need_their_own_view_permission(staff, save, subject):
    url = save([{"role": "user", "content": "private words"}])
    visitor = staff("view_thread", views_all=False)
    page = read(visitor, url)
    assert "private words" not in page and "Can view message" in page
    message = Message.objects.get(thread__public_id=subject)
    for part in url_of(message), url_of(message, "raw", "body"), url_of(message, "image", 0):
        assert visitor.get(part).status_code == 403
