"""What the protocol's own suite leaves out: workers, credentials, browsers, load and hosts."""

import asyncio
import contextlib
import gzip
import itertools
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from django.db import transaction
from django.test import Client

import vendostore
from tests.faults.usage import costs_under
from tests.support.servers import api_client, bearer, make_key
from tests.support.waiting import race, wait_until
from threads.streams.models import Stream
from threads.streams.shared_commits import SharedCommits
from vendostore.contract.limits import MIB
from vendostore.contract.stream_values import Append
from vendostore.core.db import borrowing, owner, rows
from vendostore.core.http.lanes import lanes

SSE = "/stream/s?offset=-1&live=sse"
BLOCKED_BY_US = "FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"


def events(reply):
    """Each `data` event's items, and each `control` event's fields."""
    return (json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:"))


@pytest.fixture
def stream(local):
    return local.streams.create("s")


@contextlib.contextmanager
def raw_requests(server, api, line, count, rest=b"\r\n"):
    """Connections that have sent a request, and read only when told to."""
    head = f"{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {api.headers['Authorization']}\r\n"
    with contextlib.ExitStack() as stack:
        address = ("127.0.0.1", server.port)
        lines = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(count)]
        for each in lines:
            each.sendall(head.encode() + rest)
        yield lines


@pytest.mark.parametrize("redis", [True, False], ids=["with Redis", "without"])
def test_an_append_on_one_worker_reaches_every_kind_of_reader_on_another(
    start_server, server, api, local, subject, stream, redis, tmp_path
):
    other = start_server(env={} if redis else {"REDIS_URL": f"unix://{tmp_path}/absent"})
    with (
        api_client(other, subject) as far,
        far.stream("GET", SSE) as reply,
        ThreadPoolExecutor() as background,
    ):
        received, here = events(reply), local.streams.follow("s")
        offset = next(received)["streamNextOffset"]
        for item in ("small", "large" * 10_000):
            poll = background.submit(far.get, "/stream/s", params={"offset": offset, "live": "long-poll"})
            offset = api.post("/stream/s", json=[item]).headers["Stream-Next-Offset"]
            assert next(received) == poll.result(30).json() == next(here).items == [item]
            assert next(received)["streamNextOffset"] == offset
        api.post("/stream/s", headers={"Stream-Closed": "true"})
        assert [each["streamClosed"] for each in received] == [True] and list(here) == []


def test_a_reader_and_a_writer_go_on_after_their_worker_is_killed(start_server, service_key, subject):
    first = start_server()
    with (
        vendostore.connect(first.url, service_key, subject=subject) as store,
        store.streams.writer("s") as writer,
    ):
        reader = store.streams.follow("s")
        writer.write("before")
        assert next(reader).items == ["before"]
        first.kill()
        writer.write("after")
        with ThreadPoolExecutor() as background:
            reading = background.submit(next, reader)
            start_server(port=first.port)
            assert reading.result(60).items == ["after"]


def test_a_stopping_server_ends_its_readers_cleanly(start_server, subject, stream):
    server = start_server()
    with api_client(server, subject) as api, api.stream("GET", SSE) as reply:
        received = events(reply)
        next(received)
        server.stop()
        assert list(received) == []
    assert "ERROR" not in server.output


def test_appends_that_arrive_together_share_commits(server, api, subject, stream):
    body = b"Content-Type: application/json\r\nContent-Length: 1\r\n\r\n1"
    with raw_requests(server, api, "POST /v1/stream/s", 200, body) as lines:
        assert {each.recv(12) for each in lines} == {b"HTTP/1.1 204"}
    counts = (
        "SELECT count(*), count(DISTINCT xmin::text) FROM vendostore_stream_chunks WHERE shard = %(shard)s"
    )
    chunks, commits = borrowing(rows)(counts, owner(subject))[0]
    assert chunks == 200 and commits < 100


def test_a_stream_that_a_transaction_holds_delays_no_other_append_and_no_read(api, local, stream):
    local.streams.create("free")
    with ThreadPoolExecutor() as background:
        with transaction.atomic():
            local.streams.append("s", ["first"])
            held = background.submit(api.post, "/stream/s", json=["second"])
            wait_until(lambda: rows(f"SELECT {BLOCKED_BY_US}"))
            assert api.post("/stream/free", json=[1], timeout=10).status_code == 204
            assert api.get("/stream/s?offset=-1&live=long-poll&timeout=0", timeout=10).status_code == 204
        assert held.result(30).status_code == 204
    assert local.streams.read("s").items == ["first", "second"]


def test_a_shared_commit_that_loses_its_connection_is_refused_and_the_next_goes_on(
    start_server, subject, local, stream
):
    with api_client(start_server(), subject) as api, ThreadPoolExecutor() as background:
        with transaction.atomic():
            rows("LOCK TABLE vendostore_stream_chunks")
            lost = background.submit(api.post, "/stream/s", json=["lost"])
            wait_until(lambda: rows(f"SELECT pg_terminate_backend(pid) {BLOCKED_BY_US}"))
            assert lost.result(30).json()["error"]["code"] == "unavailable"
        assert api.post("/stream/s", json=["kept"]).status_code == 204
    assert local.streams.read("s").items == ["kept"]


def test_a_pool_of_one_connection_serves_appends_and_reads_together(start_server, subject, stream):
    with api_client(start_server(env={"DATABASE_POOL_SIZE": "1"}), subject) as api:
        replies = race(*[lambda: api.post("/stream/s", json=[1]), lambda: api.get("/stream/s")] * 8)
        assert all(reply.is_success for reply in replies) and api.get("/stream/s").json() == [1] * 8


def test_readers_hold_no_thread_and_those_that_stall_hold_little_memory(
    start_server, service_key, subject, local, stream
):
    server = start_server()
    with api_client(server, subject) as api, raw_requests(server, api, f"GET /v1{SSE}", 100) as lines:
        assert {each.recv(12) for each in lines} == {b"HTTP/1.1 200"}
        assert len(list(Path(f"/proc/{server.process.pid}/task").iterdir())) < 40
        metrics = httpx.get(f"{server.url}/metrics", headers=bearer(service_key), verify=False).text
        assert 'vendostore_waiting{kind="stream"} 100' in metrics
        # 100 copies of it would take 1,600 MiB.
        with costs_under(server, mebibytes=150, seconds=20), api.stream("GET", SSE) as reply:
            for _ in range(8):
                local.streams.append("s", ["x" * 2 * MIB])
            local.streams.close("s")
            assert sum(len(each) for each in events(reply) if isinstance(each, list)) == 8
    local.erase()


def test_a_reader_gets_nothing_more_once_its_token_has_expired(server, remote, local, stream):
    token = remote.mint_token(["read"], 1.5).token
    with httpx.Client(
        base_url=f"{server.url}/v1", headers=bearer(token), verify=False, timeout=30
    ) as browser:
        assert browser.post("/stream/s", json=[1]).status_code == 403
        with browser.stream("GET", SSE) as reply:
            received = events(reply)
            next(received)
            wait_until(lambda: browser.head("/stream/s").status_code == 401)
            local.streams.append("s", ["secret"])
            assert list(received) == []


@pytest.mark.parametrize("query", ["", "?offset=-1&live=long-poll", "?offset=-1&live=sse"])
def test_stored_html_is_never_cached_or_shown_as_a_page(api, query):
    api.put("/stream/s", content="<script>", headers={"Content-Type": "text/html", "Stream-Closed": "true"})
    headers = api.get(f"/stream/s{query}").raise_for_status().headers
    assert "no-store" in headers["Cache-Control"] and "sandbox" in headers["Content-Security-Policy"]
    assert (headers["Content-Disposition"], headers["X-Content-Type-Options"]) == ("attachment", "nosniff")


def test_a_page_of_another_origin_can_read_the_protocols_headers(start_server, subject, stream):
    origin = "https://app.example.com"
    with api_client(start_server(env={"VENDOSTORE_CORS_ORIGINS": origin}), subject) as api:
        headers = api.get("/stream/s", headers={"Origin": origin}).headers
    exposed = headers["Access-Control-Expose-Headers"].lower().split(", ")
    assert {"stream-next-offset", "stream-up-to-date", "etag", "producer-epoch"} <= {*exposed}


def test_events_cut_no_character_and_no_line_end_that_two_appends_share(api, local):
    local.streams.create("s", content_type="text/plain")
    with api.stream("GET", SSE) as reply:
        lines, texts = reply.iter_lines(), []
        list(itertools.takewhile(bool, lines))
        for part in (b"a\r", b"\nb\xc3", b"\xa9"):
            local.streams.append("s", part, content_type="text/plain")
            data, _control = (list(itertools.takewhile(bool, lines)) for _ in range(2))
            texts.append("\n".join(line.removeprefix("data:") for line in data[1:]))
    assert texts == ["a", "\nb", "é"]


def test_a_compressed_body_is_refused_and_not_stored_as_text(api, local):
    local.streams.create("s", content_type="text/plain")
    headers = {"Content-Type": "text/plain", "Content-Encoding": "gzip"}
    refused = api.post("/stream/s", content=gzip.compress(b"hello"), headers=headers)
    assert refused.json()["error"]["details"] == {"field": "Content-Encoding"}
    assert not local.streams.read("s")


def test_forks_and_subscriptions_are_refused_by_name(api, subject, stream):
    fork = api.put("/stream/copy", headers={"Stream-Forked-From": "/v1/stream/s"})
    for reply, word in ((fork, "fork"), (api.put("/stream/__ds/subscriptions/1", json={}), "subscriptions")):
        assert (reply.status_code, reply.json()["error"]["code"]) == (501, "unsupported")
        assert word in reply.json()["error"]["message"]
    assert Stream.objects.of(subject).count() == 1


def test_a_host_without_the_wrapper_serves_all_but_server_sent_events(local, subject):
    host = Client(enforce_csrf_checks=True, SERVER_NAME="localhost", headers=bearer(make_key(subject)))
    url = "/v1/stream/a/b"
    assert host.put(url, "[1]", "application/json")["Location"] == f"http://localhost{url}"
    offset = host.post(url, "2", "application/json")["Stream-Next-Offset"]
    assert (host.get(url).json(), host.get(url)["Content-Disposition"]) == ([1, 2], "attachment")
    with ThreadPoolExecutor() as background:
        poll = background.submit(host.get, f"{url}?offset={offset}&live=long-poll")
        wait_until(Stream.objects.filter(subject=subject, followed_by__isnull=False).exists)
        local.streams.append("a/b", [3])
        assert poll.result(30).json() == [3]
    refused = host.get(f"{url}?offset=-1&live=sse")
    assert refused.status_code == 501 and "long-poll" in refused.json()["error"]["message"]
    assert Client(SERVER_NAME="localhost").get(url).status_code == 401


def test_a_loop_that_stops_with_the_connection_on_loan_does_not_keep_it(local, stream):
    loop, checked = asyncio.new_event_loop(), local.streams.check_write("s", Append(b"1", "application/json"))
    commits = SharedCommits(loop)
    assert loop.run_until_complete(commits.commit(checked)).kind == "added"
    wait_until(lambda: not lanes().database._places.held_by(commits))
    loop.run_until_complete(commits._committer)
    loop.close()
