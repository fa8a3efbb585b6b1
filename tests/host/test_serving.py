"""vendostore inside someone's project, under stock ASGI on a second database and under plain WSGI on one."""

import json
import re
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import psycopg
import pytest
from websockets.sync.client import connect

import vendostore
from tests.elicitation.examples import ACCEPT, AWKWARD, Socket
from tests.host.hosts import PROJECT, RUNSERVER, UVICORN, Host
from tests.mcp import clients
from tests.support.servers import ROOT, bearer
from tests.support.waiting import wait_until
from vendostore.contract.limits import DAY, MIB
from vendostore.core.domains import domains
from vendostore.core.http.openapi import openapi_schema
from vendostore.standalone.embedded.home import PORT, ROLE, Home


@pytest.fixture(scope="module")
def hosts(database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    made = {"asgi": Host(folder, "settings"), "wsgi": Host(folder, "plain")}
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda each, how: each.prepare().start(how), made.values(), [UVICORN, RUNSERVER]))
        yield made
    finally:
        for each in made.values():
            each.stop()


@pytest.fixture(params=["asgi", "wsgi"])
def host(request, hosts):
    return hosts[request.param]


@pytest.fixture
def asgi(hosts):
    return hosts["asgi"]


@pytest.fixture
def subject():
    return uuid.uuid4().hex


def connected(host, subject):
    return vendostore.connect(host.url, host.key, subject=subject)


def query(host, statement):
    with psycopg.connect(host=str(Home.locate().sockets), port=PORT, user=ROLE, dbname=host.database) as db:
        return [row[0] for row in db.execute(statement)]


def test_the_project_holds_every_fragment_of_the_page():
    fragments = re.findall(r"```py\n# (\S+)\n(.*?)```", (ROOT / "docs/django.md").read_text(), re.DOTALL)
    assert len(fragments) >= 6
    for file, code in fragments:
        assert code.strip() in (PROJECT / file).read_text()


def test_each_database_holds_only_its_own_tables(asgi):
    with closing(sqlite3.connect(asgi.sqlite)) as db:
        theirs = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    ours = set(query(asgi, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))
    expected = {model._meta.db_table for domain in domains() for model in domain.get_models()}
    assert ours == {*expected, "django_migrations"}
    assert "shop_order" in theirs and theirs.isdisjoint(expected)


def test_every_domain_works_over_rest(host, subject):
    # Past Django's own cap on a body.
    message = {"id": "m1", **AWKWARD, "image": "x" * 4 * MIB}
    with connected(host, subject) as store:
        store.threads.upsert_many(subject, [message])
        assert store.threads.messages(subject) == [message]
        store.knowledge.put("s1", "The parcel arrived three days late.")
        store.knowledge.put("s1", "The invoice was paid in full.")
        assert "parcel" in store.knowledge.semantic_query("s1", "delayed delivery", k=1)[0].content
        asked = store.elicitation.set_pending("s1", "Refund?")
        assert store.elicitation.get_pending("s1") == asked
        store.erase()
        assert (store.threads.get(subject), store.sessions.get("s1")) == (None, None)


def test_the_hosts_defaults_neither_open_nor_reshape_our_api(host, subject):
    with host.logged_in() as browser:
        for _ in range(2):
            refusal = browser.get("/agents/v1/threads")
            assert (refusal.status_code, refusal.json()["error"]["code"]) == (401, "unauthenticated")
    with host.api(subject) as api:
        assert api.get("/agents/v1/threads").json() == {"items": [], "next_cursor": None}
        misspelt = api.post("/agents/v1/threads", json={"titel": "x"})
        assert (misspelt.status_code, misspelt.json()["error"]["code"]) == (400, "invalid")


def test_what_needs_no_key_needs_no_login(host):
    with host.client() as anonymous:
        assert anonymous.get("/agents/v1/nothing").json()["error"]["code"] == "not_found"
        for page in ("healthz", "readyz", "openapi.json", "docs/"):
            assert anonymous.get(f"/agents/{page}").status_code == 200, page


def test_neither_schema_shapes_the_other_even_while_both_are_made(asgi):
    with asgi.client() as client, ThreadPoolExecutor() as pool:
        theirs = client.get("/api/schema/").json()
        ours = pool.submit(client.get, "/agents/openapi.json")
        while not ours.done():
            assert client.get("/api/schema/").json() == theirs
        assert client.get("/api/schema/").json() == theirs
    assert list(theirs["paths"]) == ["/api/orders/"] and list(theirs["components"]["schemas"]) == ["Order"]
    assert (theirs["info"]["title"], theirs["x-shop"]) == ("Shop", True)
    assert ours.result().json() == {**openapi_schema(), "servers": [{"url": "/agents"}]}


def test_the_hosts_api_keeps_its_defaults(host):
    with host.client(headers=bearer(host.key)) as client:
        refusal = client.get("/api/orders/")
    assert (refusal.status_code, refusal.json()) == (418, {"shop": "refused"})


def test_a_view_commits_or_rolls_back_its_tables_and_ours_together(host):
    kept, dropped = uuid.uuid4().hex, uuid.uuid4().hex
    with host.logged_in() as browser, connected(host, host.clerk_subject) as store:
        assert browser.post("/orders/", data={"item": kept, "thread": kept}).status_code == 200
        # Too long for a question, which is the last of the four writes.
        assert browser.post("/orders/", data={"item": "x" * 70_000, "thread": dropped}).status_code == 400
        assert browser.get("/api/orders/").json() == {"shop": [{"item": kept}]}
        for id, count in ((kept, 1), (dropped, 0)):
            assert len(store.threads.list(id)) == len(store.knowledge.scan(id)) == count
            assert len(store.elicitation.list(session_id=id).items) == count


def test_an_async_view_waits_for_an_answer(host):
    with (
        host.logged_in() as browser,
        connected(host, host.clerk_subject) as store,
        ThreadPoolExecutor() as pool,
    ):
        reply = pool.submit(browser.post, "/orders/tea/approval/")
        asked = wait_until(lambda: store.elicitation.get_pending("orders"))
        store.elicitation.publish_result(asked.id, None, ACCEPT)
        assert reply.result().json() == {"status": "accept"}


def test_long_polls_hold_no_connection_and_all_get_the_answer(host, subject):
    count = 15  # More than the pool has.
    with host.api(subject) as api, connected(host, subject) as store, ThreadPoolExecutor(count) as pool:
        store.elicitation.set_pending("s1", "Refund?", id="q1")
        polls = [pool.submit(api.get, "/agents/v1/elicitations/q1?wait=50") for _ in range(count)]
        assert api.get("/agents/v1/elicitations/q1?wait=0.5").json()["status"] == "pending"
        others = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
        wait_until(lambda: query(host, others)[0] <= 10)
        assert not any(poll.done() for poll in polls)
        store.elicitation.publish_result("q1", None, ACCEPT)
        assert [poll.result().json()["status"] for poll in polls] == ["accept"] * count


def test_the_socket_is_served_under_the_prefix(asgi, subject):
    headers = {**bearer(asgi.key), "Vendostore-Subject": subject}
    with (
        connect(asgi.ws_url, additional_headers=headers, proxy=None) as raw,
        connected(asgi, subject) as store,
    ):
        socket = Socket(raw)
        socket.subscribe("result", "q1")
        store.elicitation.set_pending("s1", "Refund?", id="q1")
        store.elicitation.publish_result("q1", None, ACCEPT)
        assert socket.next()["elicitation"]["status"] == "accept"
    with asgi.client() as client:
        assert client.get("/agents/readyz").json()["redis"] == "ok"


def test_the_admin_shows_every_model(host, subject):
    with connected(host, subject) as store:
        store.threads.append(subject, [{"role": "user", "content": "Hello"}])
        store.knowledge.put("s1", "A fact.")
        store.elicitation.set_pending("s1", "Refund?")
    opened = 0
    with host.logged_in() as browser:
        for page in set(re.findall(r'href="(/admin/vendostore\w*/\w+/)"', browser.get("/admin/").text)):
            listing = browser.get(page)
            assert listing.status_code == 200, host.output
            for row in re.findall(rf'href="({page}[^/"?]+/change/)', listing.text)[:1]:
                assert browser.get(row).status_code == 200, host.output
                opened += 1
    assert opened >= 4


def test_times_are_exact_whatever_the_hosts_zone(hosts, subject):
    # In New York, 01:30 comes twice on that night, and one of these lifetimes spans a change of the clocks.
    moments = [datetime(2030, 11, 3, hour, 30, tzinfo=UTC) for hour in (5, 6)]
    lifetimes = [days * DAY for days in (90, 180, 270)]
    host = hosts["wsgi"]
    with connected(host, subject) as store:
        for seconds in lifetimes:
            for made in (
                store.sessions.put(str(seconds), ttl_seconds=seconds),
                store.threads.create(ttl_seconds=seconds),
            ):
                assert abs(made.created_at - datetime.now(UTC)) < timedelta(minutes=5)
                assert abs((made.expires_at - made.created_at).total_seconds() - seconds) < 60
        for moment in moments:
            change = f"UPDATE vendostore_sessions SET expires_at = '{moment}' WHERE subject = '{subject}'"
            query(host, f"{change} RETURNING 1")
            assert store.sessions.list().items[0].expires_at == moment
    in_process = host.run(
        f"import vendostore; store = vendostore.open(subject='{subject}')\n"
        "print(store.sessions.list().items[0].expires_at.isoformat())\n"
        "print(store.threads.list_threads().items[0].created_at.tzname())\n"
        "from shop.models import Clerk\n"
        "from vendostore.core.db import borrowing\n"
        "print(borrowing(Clerk.objects.get)().joined_at.tzname())"
    )
    assert in_process == [moments[1].isoformat(), "UTC", "None"]


def test_the_purge_runs_as_a_command(asgi, subject):
    with connected(asgi, subject) as store:
        store.sessions.put("brief", ttl_seconds=0.001)
    assert "sessions: 1 deleted" in asgi.manage("purge_expired").stdout


def test_a_clerk_answers_in_the_inbox(host):
    with host.logged_in() as browser, connected(host, host.clerk_subject) as store:
        asked = store.elicitation.set_pending("inbox", "Refund the teapot?")
        assert "Refund the teapot?" in browser.get("/agents/inbox/").text
        address = {"subject": host.clerk_subject, "id": asked.id}
        page = browser.get("/agents/inbox/question/", params=address).text
        for file in re.findall(r'"(/agents/inbox/static/[^"]+)"', page):
            assert browser.get(file).status_code == 200
        form = {"shown": re.search(r'name="shown" value="(\w+)"', page)[1], "status": "accept"}
        assert browser.post("/agents/inbox/question/", params=address, data=form).status_code == 303
        assert store.elicitation.get(asked.id).answered_by == "user:clerk@example.com"


def test_the_inbox_socket_takes_the_hosts_login(asgi):
    with asgi.logged_in() as browser, connected(asgi, asgi.clerk_subject) as store:
        asked = store.elicitation.set_pending("live", "Refund?")
        headers = {"Cookie": f"sessionid={browser.cookies['sessionid']}", "Origin": asgi.origin}
        with connect(asgi.ws_url.replace("/v1/", "/inbox/"), additional_headers=headers, proxy=None) as raw:
            socket = Socket(raw)
            socket.subscribe("inbox")
            assert asked.id in [each["id"] for each in socket.next()["pending"]]


async def test_an_mcp_client_is_served_under_the_prefix(asgi, subject):
    async with clients.connect(asgi, asgi.key, headers={"Vendostore-Subject": subject}) as client:
        await client.call_tool("remember", {"session_id": "s1", "content": "The parcel was late."})
        found = await client.call_tool("recall", {"session_id": "s1", "query": "delay"})
        asked = await client.call_tool("ask_user", {"session_id": "s1", "message": "Refund?"})
    assert "The parcel was late." in json.dumps(found.structured_content)
    assert f"{asgi.url}/inbox/" in json.dumps(asked.structured_content)


def test_the_hosts_routes_and_middleware_get_the_requests_that_the_wrapper_does_not_admit(asgi):
    root = asgi.url.removesuffix("/agents")
    theirs, beside_ours = httpx.get(f"{root}/api/orders/"), httpx.get(f"{root}/agents/v1/orders/")
    assert (beside_ours.status_code, beside_ours.text) == (theirs.status_code, theirs.text)
    refused = httpx.get(f"{asgi.url}/v1/threads", headers={"Host": "elsewhere.example"})
    assert refused.status_code == 400, "CommonMiddleware checks the host"
    assert httpx.get(f"{asgi.url}/v1/threads").json()["error"]["code"] == "unauthenticated"
