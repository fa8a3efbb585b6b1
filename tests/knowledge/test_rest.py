"""What only the wire and the admin have: pages, usage, status codes."""

import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client

from knowledge.models import Passage
from tests.knowledge.samples import contents, noted, pointing


def follow(api, path, **query):
    pages = [api.get(path, params=query).json()]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(api.get(path, params={**query, "cursor": cursor}).json())
    return [page["items"] for page in pages]


def test_entries_and_artifacts_are_paged(api, local):
    metadata = [{"seq": at, "identity_key": f"k{at % 3}"} for at in range(7)]
    local.knowledge.put_many("s", [{"content": "", "metadata": each} for each in metadata])

    entries = follow(api, "/sessions/s/entries", limit=2, filter='{"seq": {"$gt": 2}}')
    assert [[entry["metadata"]["seq"] for entry in page] for page in entries] == [[3, 4], [5, 6]]
    artifacts = follow(api, "/sessions/s/artifacts", limit=2)
    assert [[each["identity_key"] for each in page] for page in artifacts] == [["k0", "k1"], ["k2"]]


def test_a_page_ends_early_at_its_byte_limit_but_is_never_empty(quick, configure):
    configure(MAX_PAGE_BYTES=100)
    quick.put_many("s", noted("a" * 200, "b" * 40, "c" * 40, "d" * 40))
    pages = [quick.page_of_entries("s")]
    while pages[-1].next_cursor:
        pages.append(quick.page_of_entries("s", cursor=pages[-1].next_cursor))
    assert [[text[0] for text in contents(page.items)] for page in pages] == [["a"], ["b", "c"], ["d"]]
    assert len(quick.scan("s")) == 4


def test_replies_carry_usage_and_readiness_reports_the_embedder(api, server):
    tool = {"name": "x", "inputSchema": {}, "_meta": {}}
    replies = [
        api.post("/sessions/s/entries", json={"entries": noted("one")}),
        api.put("/sessions/s/entries/a", json={"content": "two"}),
        api.post("/sessions/s/search", json={"query": "two"}),
        api.put("/toolsets/t", json={"tools": [tool]}),
        api.post("/toolsets/t/search", json={"query": "x"}),
    ]
    for reply in replies:
        usage = reply.json()["usage"]
        assert (usage.keys(), usage["texts"]) == ({"model", "texts", "tokens", "seconds"}, 1)
    assert api.post("/sessions/s/search", json={"query": "x", "mode": "keyword"}).json()["usage"] is None
    assert api.get(f"{server.url}/readyz").json()["embedder"] == "ok"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("POST", "search", b'{"embedding": [1, 0, 0]}', 409, "embedding_model_mismatch"),
        ("POST", "search", b'{"embedding": [NaN, 1]}', 400, "invalid"),
        ("POST", "search", b'{"query": "x", "options": {}}', 400, "invalid"),
        ("POST", "entries", b'{"entries": {"content": "x"}}', 400, "invalid"),
        ("POST", "entries", b'{"entries": [null]}', 400, "invalid"),
        ("PUT", "entries/a", b'{"content": "x", "expected_revison": 1}', 400, "invalid"),
        ("PUT", "entries/a", b'{"content": "x", "expected_revision": 2}', 409, "revision_conflict"),
        ("GET", "entries/b", b"", 404, "not_found"),
        ("GET", "entries?cursor=1", b"", 400, "invalid"),
        ("GET", "artifacts/latest", b"", 400, "invalid"),
        ("GET", "artifacts/latest?identity_key=%00", b"", 404, "not_found"),
    ],
)
def test_refusals_have_their_status_and_code(api, local, method, path, body, status, code):
    local.knowledge.put_many("s", pointing(a=[1, 0]))
    reply = api.request(method, f"/sessions/s/{path}", content=body)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)
    assert contents(local.knowledge.scan("s")) == ["a"]


def test_view_only_staff_can_open_every_page_of_an_entry_with_a_vector(local, quick, subject):
    quick.put("s", "<script>a\x00b x\ud83d", id=subject)
    local.tools.put("t", [{"name": subject}])
    staff = User.objects.create(username=subject, is_staff=True)
    staff.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    browser = Client(SERVER_NAME="localhost")
    browser.force_login(staff)

    of_entry, of_tool = Passage.objects.filter(entry__public_id=subject).order_by("pk")
    entry = of_entry.entry
    for row in of_entry, entry, entry.corpus, of_tool.entry.corpus, of_tool.entry.corpus.toolset:
        base = f"/admin/vendostore_knowledge/{row._meta.model_name}/"
        assert browser.get(base).status_code == 200
        page = browser.get(f"{base}{row.pk}/change/")
        assert (page.status_code, b"<script>a" in page.content) == (200, False)
        assert browser.post(f"{base}{row.pk}/change/").status_code == 403
    staff.delete()
