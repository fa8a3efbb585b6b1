"""A session's page lists its entries, and searches them as an agent would."""

import re

import pytest

from knowledge.models import Entry, Toolset
from tests.admin.pages import AWKWARD, AWKWARD_SHOWN, link, read, url_of
from vendostore.core.models import Session

NOTES = {
    "late": "The parcel arrived nine days after the promised date.",
    "paid": "Invoice INV-20931 was paid by card.",
    "menu": "Lunch is lentil soup.",
}


@pytest.fixture
def board(local, subject):
    notes = [{"id": id, "content": text, "metadata": {"kind": id}} for id, text in NOTES.items()]
    local.knowledge.put_many("s", notes)
    return url_of(Session.objects.get(subject=subject))


def ranking(page):
    return re.findall(r'vs-score"[^>]*>([^<]*)</span>\s*<strong><a [^>]*>([^<]*)', page)


@pytest.mark.parametrize("mode", ["", "vector", "keyword"])
def test_search_shows_the_stores_own_order_and_scores(viewer, local, board, mode):
    local.as_subject("another").knowledge.put("s", "a delayed parcel", id="foreign")
    hits = local.knowledge.semantic_query("s", "delayed parcel", mode=mode or None)
    assert hits[0].id == "late"
    page = read(viewer, board, q="delayed parcel", mode=mode)
    assert ranking(page) == [(f"{hit.score:.3f}", hit.id) for hit in hits]


def test_search_takes_a_filter(viewer, board):
    assert [id for _, id in ranking(read(viewer, board, q="parcel", filter='{"kind": "menu"}'))] == ["menu"]


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ({"q": "a", "filter": "{"}, "filter is not valid JSON"),
        ({"q": "a", "filter": '{"a": {"$near": 1}}'}, "$near"),
        ({"q": "a\x00"}, "Null characters"),
        ({"mode": "vector"}, "must hold some text"),
    ],
)
def test_a_bad_search_says_why(viewer, board, query, problem):
    assert problem in re.search(r'class="vs-error".*', read(viewer, board, **query))[0]


def test_entries_need_their_own_view_permission(staff, board):
    page = read(staff("view_session", views_all=False), board, q="parcel")
    assert "promised" not in page and "Can view entry" in page


def test_entries_are_paged_in_write_order(viewer, local, subject):
    local.knowledge.put_many("s", [{"content": f"note {n}", "index": False} for n in range(60)])
    url = url_of(Session.objects.get(subject=subject))
    first = read(viewer, url)
    assert re.findall(r">note (\d+)<", first + read(viewer, url + link(first, "Next"))) == [
        str(n) for n in range(60)
    ]


def test_long_content_is_cut_between_characters_and_whole_on_its_page(viewer, local, subject):
    texts = ["x" * shift + '\x00\\"\n' * 200 + "the end" for shift in range(12)]
    local.knowledge.put_many("s", [{"content": text, "index": False} for text in texts])
    page = read(viewer, url_of(Session.objects.get(subject=subject)))
    assert page.count("…</div>") == 12 and "the end" not in page
    assert "the end" in read(viewer, url_of(Entry.objects.filter(corpus__session__subject=subject).first()))


def test_view_only_staff_open_an_entry_with_a_vector(viewer, local, subject):
    local.knowledge.put("s", AWKWARD)
    entry = Entry.objects.get(corpus__session__subject=subject)
    page = read(viewer, url_of(entry))
    assert AWKWARD_SHOWN in page and "384 wide" in page
    assert "384 wide" in read(viewer, url_of(entry.passage_set.get()))
    assert "all-MiniLM-L6-v2" in read(viewer, url_of(entry.corpus))
    assert viewer.get(link(page, "Exactly as stored")).json() == AWKWARD


def test_a_toolset_is_searched_too_and_its_tools_cannot_be_deleted_one_by_one(staff, local, subject):
    local.tools.put("t", [{"name": id, "description": text} for id, text in NOTES.items()])
    operator = staff("delete_entry")
    page = read(operator, url_of(Toolset.objects.get(subject=subject)), q="food")
    assert ranking(page) == [(f"{hit.score:.3f}", hit.name) for hit in local.tools.search("t", "food")]

    operator.post(url_of(Entry.objects.filter(corpus__toolset__subject=subject).first(), "action", "delete"))
    assert len(local.tools.get("t").tools) == 3


def test_a_long_run_of_combining_marks_in_metadata_is_cut_like_other_text(viewer, local, subject):
    marks = "a" + "\u0301" * 16_000 + "\u0316" * 16_000
    local.knowledge.put("s", "note", {"name": marks, "plain": "x" * 100}, index=False)
    page = read(viewer, url_of(Session.objects.get(subject=subject)))
    tags = re.findall(r'"vs-badge">((?:name|plain): [^<]*)<', page)
    assert [(len(tag), tag[-1]) for tag in tags] == [(80, "…")] * 2
