import html
import re

import pytest

from elicitation.inbox import search, views
from tests.inbox.pages import park, submit, text_of


def walk(visitor, query):
    """Each page's questions, and whether it says that it was cut short."""
    seen = []
    while query:
        page = visitor.get(f"/inbox/{query}").text
        seen.append((re.findall(r"Call (\d)", page), "cut short" in page))
        query = html.unescape(next(iter(re.findall(r'href="([^"]+)">Search further', page)), ""))
    return seen


@pytest.mark.parametrize(
    "words", ["STRASSE", "late customer-", "münchen 20931", "mu\u0308nchen", 'a"b', "postcode"]
)
def test_a_filter_needs_every_word_in_some_part_of_a_question(visitor, local, customer, subject, words):
    park(local, {"city": "Oslo", "order": 20931}, message="Call 0 is late")
    tool_input = {"to": ["München", 'a"b'], "order": 20931, "postcode": None}
    wanted = park(customer, tool_input, message="Call 1: Straße", approver=subject, context="Late")
    for view in ("", "compact"):
        assert re.findall(r"Call (\d)", visitor.get("/inbox/", {"q": words, "view": view}).text) == ["1"]
    submit(visitor, wanted)
    assert re.findall(r"Call (\d)", visitor.get("/inbox/history/", {"q": words}).text) == ["1"]


@pytest.mark.parametrize(
    ("module", "bound", "value", "pages"),
    [
        (views, "PAGE_SIZE", 2, [(["0", "1"], False), (["4"], False)]),
        (search, "MAX_QUESTIONS", 2, [(["0", "1"], True), ([], True), (["4"], False)]),
        (search, "MAX_QUESTIONS", 5, [(["0", "1", "4"], False)]),
        (search, "MAX_BYTES", 15_000, [(["0", "1"], True), ([], True), (["4"], False)]),
    ],
)
def test_a_search_is_bounded_says_so_and_goes_on(visitor, local, monkeypatch, module, bound, value, pages):
    monkeypatch.setattr(module, bound, value)
    monkeypatch.setattr(search, "_BATCH", 3)
    for number, word in enumerate(["needle", "needle", "hay", "hay", "needle"]):
        park(local, [word, "x" * 10_000], message=f"Call {number}")
    assert walk(visitor, "?q=needle&view=compact") == pages


def test_an_input_that_is_too_long_to_search_is_owned_up_to(visitor, local):
    park(local, "needle" + "x" * 70_000)
    assert "1 very long input was not searched" in text_of(visitor.get("/inbox/", {"q": "needle"}).text)


def test_a_filter_stays_text_and_short(visitor):
    assert "<b>" not in visitor.get("/inbox/", {"q": '"><b>'}).text
    assert visitor.get("/inbox/", {"q": "x" * 201}).status_code == 400
