"""What only the client has: connections, retries, and waits that outlive a server."""

import asyncio
import contextlib
import socket
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import vendostore
from tests.support.servers import make_key
from tests.support.waiting import wait_until
from vendostore import errors
from vendostore.client import transport


class LossyProxy:
    """Passes requests on to the server, and drops the connection instead of passing back some replies."""

    def __init__(self, port):
        self.replies_to_lose = 0
        self.connections = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def _accept(self, port):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                self.connections += 1
                upstream = socket.create_connection(("127.0.0.1", port))
                for ends in ((client, upstream, False), (upstream, client, True)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, is_reply):
        with contextlib.suppress(OSError), source:
            while data := source.recv(65536):
                if is_reply and self.replies_to_lose:
                    self.replies_to_lose -= 1
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def proxy(server):
    running = LossyProxy(server.port)
    yield running
    running.listener.shutdown(socket.SHUT_RDWR)
    running.listener.close()


@pytest.fixture
def lossy(proxy, subject):
    with vendostore.connect(proxy.url, make_key(subject, ["read", "write", "answer"]) + "\n") as store:
        yield store


def test_connections_are_reused(proxy, lossy, subject):
    for _ in range(10):
        lossy.as_subject(subject).describe()
    assert proxy.connections == 1


def test_a_write_whose_reply_is_lost_lands_once(proxy, lossy):
    thread_id = str(uuid.uuid4())
    for write in (
        lambda: lossy.threads.append(thread_id, [{"n": 1}], expected_tail=-1),
        lambda: lossy.knowledge.put("s", "once", index=False),
        lambda: lossy.elicitation.set_pending("s", "Once?", replace=False),
    ):
        proxy.replies_to_lose = 1
        write()
        assert proxy.replies_to_lose == 0
    assert lossy.threads.messages(thread_id) == [{"n": 1}]
    assert [entry.content for entry in lossy.knowledge.scan("s")] == ["once"]
    assert [question.status for question in lossy.elicitation.list().items] == ["pending"]


def test_a_pop_whose_reply_is_lost_is_not_repeated(proxy, lossy):
    thread_id = str(uuid.uuid4())
    lossy.threads.append(thread_id, [{"n": 1}, {"n": 2}])
    proxy.replies_to_lose = 1
    with pytest.raises(errors.Unavailable, match="may have taken effect"):
        lossy.threads.pop(thread_id)
    assert lossy.threads.messages(thread_id) == [{"n": 1}]


def test_retries_end(proxy, lossy, monkeypatch):
    monkeypatch.setattr(transport, "_RETRY_PAUSES", (0.001, 0.001))
    proxy.replies_to_lose = 10
    with pytest.raises(errors.Unavailable):
        lossy.describe()
    assert proxy.replies_to_lose == 7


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
