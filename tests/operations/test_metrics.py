import os
import re
import signal
from contextlib import ExitStack

from django.test import RequestFactory
from websockets.sync.client import connect

from tests.operations.scrapes import scrape, total
from tests.operations.wrapped import client_of
from tests.support.servers import bearer, make_key
from tests.support.waiting import wait_until
from vendostore.contract.twins import in_thread
from vendostore.core.http.metrics import metrics


def test_they_need_a_service_key(server, web, subject, service_key):
    minted = web.post(
        f"{server.url}/v1/tokens",
        json={"scopes": ["read"]},
        headers={**bearer(service_key), "Vendostore-Subject": "s"},
    )
    credentials = [{}, bearer(make_key(subject)), bearer(minted.json()["token"]), bearer(service_key)]
    statuses = [web.get(f"{server.url}/metrics", headers=each).status_code for each in credentials]
    assert statuses == [401, 403, 403, 200]


def test_labels_hold_routes_and_nothing_that_a_caller_chose(server, api, service_key):
    before = scrape(server, service_key)
    api.get("/threads/MARKER/messages/", params={"last": 1})
    api.get("/MARKER")
    api.request("LINK", "/threads/MARKER")
    api.get("/elicitations/MARKER", params={"wait": 0.01})

    def added(name, **labels):
        return total(after, name, **labels) - total(before, name, **labels)

    counted = "vendostore_requests_total"
    wait_until(lambda: total(scrape(server, service_key), counted) >= total(before, counted) + 4)
    after = scrape(server, service_key)
    assert not re.search("MARKER|LINK|example.com|process=", after)
    assert added(counted, method="GET", route="/v1/threads/{thread_id}/messages", status="200") == 1
    assert added(counted, route="other", status="404") == 1
    assert added(counted, method="other", status="405") == 1
    assert added("vendostore_request_seconds_count") == 3


def test_counts_cover_all_workers_and_outlast_them(start_server, web, subject, service_key):
    server, key = start_server("--workers", "2"), bearer(make_key(subject))
    wait_until(lambda: server.output.count("startup complete") == 2, timeout=90)
    first, second = map(int, re.findall(r"Started server process \[(\d+)\]", server.output))

    def counted():
        text = scrape(server, service_key)
        return total(text, "vendostore_requests_total"), total(text, "vendostore_waiting", kind="socket")

    with ExitStack() as sockets:
        for paused in (first, second):
            os.kill(paused, signal.SIGSTOP)
            sockets.enter_context(connect(server.ws_url, additional_headers=key))
            for _ in range(5):
                web.get(f"{server.url}/v1/subject", headers=key)
            os.kill(paused, signal.SIGCONT)
        wait_until(lambda: counted() == (10, 2))

        os.kill(first, signal.SIGKILL)
        wait_until(lambda: server.output.count("startup complete") == 3, timeout=90)
        assert counted() == (10, 1)
        os.kill(second, signal.SIGSTOP)
        web.get(f"{server.url}/v1/subject", headers=key)
        os.kill(second, signal.SIGCONT)
        wait_until(lambda: counted() == (11, 1))


async def test_without_a_shared_folder_each_process_labels_its_own(service_key):
    async with client_of("/agents") as client:
        await client.get("/agents/v1/sessions/s1")
    reply = await in_thread(metrics, RequestFactory().get("/metrics", headers=bearer(service_key)))
    labels = {"route": "/v1/sessions/{session_id}", "process": str(os.getpid())}
    assert total(reply.text, "vendostore_requests_total", **labels) >= 1
