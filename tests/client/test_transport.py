"""What only the client has: connections, options, and waits that outlive a server."""

import asyncio
import json
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import vendostore
from tests.support.waiting import wait_until
from vendostore import errors


def test_connections_are_reused(proxy, lossy, subject):
    for _ in range(10):
        lossy.as_subject(subject).describe()
    assert proxy.connections == 1


def test_a_wait_goes_on_across_a_server_restart(start_server, local, service_key, subject):
    first = start_server(env={"VENDOSTORE_MAX_WAIT_SECONDS": "2"})
    answers = []
    with vendostore.connect(first.url, service_key, subject=subject) as store, ThreadPoolExecutor(1) as pool:
        question = store.elicitation.set_pending("s", "Still there?")
        store.elicitation.subscribe_result(question.id, answers.append)
        waiting = pool.submit(store.elicitation.wait_result, question.id, 120)
        wait_until(lambda: len(store.elicitation._watches._open) == 2)
        first.kill()
        start_server(port=first.port)
        answered = local.elicitation.publish_result(question.id, None, {"status": "decline"})
        assert waiting.result() == answered
        assert wait_until(lambda: answers) == [answered]


async def test_many_waits_share_one_thread_and_close_ends_it(remote):
    def polling_threads():
        return [thread for thread in threading.enumerate() if thread.name == "vendostore-polls"]

    await asyncio.to_thread(wait_until, lambda: not polling_threads())
    for number in range(50):
        await remote.elicitation.asubscribe_result(f"q{number}", print)
    assert len(polling_threads()) == 1
    await remote.aclose()
    assert polling_threads() == []


def test_a_wrong_url_is_an_error_and_never_an_empty_store(server, service_key):
    with pytest.raises(errors.Invalid, match="url"):
        vendostore.connect("localhost:8000", service_key)
    for prefix in ("/elsewhere", "/v1/threads"):
        with pytest.raises(errors.VendostoreError):
            vendostore.connect(server.url + prefix, service_key, subject="s").threads.get("t")


def test_a_filter_too_long_for_a_url_is_refused_by_name(remote):
    runs = [str(uuid.uuid4()) for _ in range(1500)]
    assert remote.threads.list_threads({"run": runs[:1300]}).items == []
    with pytest.raises(errors.Invalid, match="filter is too long"):
        remote.threads.list_threads({"run": runs})


def test_a_token_works_as_a_key_within_its_scopes(remote, server):
    reader = vendostore.connect(server.url, remote.mint_token(["read"]).token)
    assert reader.describe().scopes == ["read"]
    with pytest.raises(errors.Forbidden):
        reader.threads.create()
    with pytest.raises(errors.Unauthenticated):
        vendostore.connect(server.url, "vsk_wrong").describe()


def test_the_client_does_not_load_django(server, service_key):
    script = """
import sys, vendostore, vendostore.rag, vendostore.testing
vendostore.connect(*sys.argv[1:], subject="s").threads.list("t")
assert not {"django", "psycopg"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, server.url, service_key], check=True)


def test_options_that_are_not_set_are_not_sent(remote):
    sent = []
    remote._http.connections.client.event_hooks["request"].append(sent.append)
    thread = remote.threads.create().id
    for call, expected in [
        (lambda: remote.threads.create(), {}),
        (lambda: remote.threads.upsert_many(thread, []), {"messages": []}),
        (lambda: remote.threads.append(thread, []), {"messages": []}),
        (lambda: remote.threads.list(thread), {}),
        (lambda: remote.threads.fork(thread), {}),
        (lambda: remote.threads.update(thread, state=None), {"state": None}),
        (lambda: remote.sessions.put("s"), {}),
        (lambda: remote.knowledge.put("s", "", id="e"), {"entries": [{"id": "e", "content": ""}]}),
        (lambda: remote.knowledge.update("s", "e", ""), {"content": ""}),
        (
            lambda: remote.knowledge.semantic_query("s", "x", mode="keyword"),
            {"query": "x", "mode": "keyword"},
        ),
        (lambda: remote.tools.put("t", []), {"tools": []}),
        (lambda: remote.elicitation.set_pending("s", "Go?", id="q"), {"message": "Go?", "id": "q"}),
        (lambda: remote.elicitation.publish_result("q", None, {"status": "cancel"}), {"status": "cancel"}),
        (lambda: remote.elicitation.list(), {}),
        (lambda: remote.mint_token(["read"]), {"scopes": ["read"]}),
    ]:
        call()
        assert (json.loads(sent[-1].content or "{}"), sent[-1].url.query) == (expected, b"")
