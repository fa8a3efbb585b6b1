"""Choosing an embedder, and what happens when one is slow or fails."""

import asyncio
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from knowledge.embedders import local as local_embedder
from knowledge.embedders.local import LocalEmbedder
from knowledge.embedders.openai import OpenAIEmbedder
from tests.knowledge.embedders import GatedEmbedder, WordEmbedder, path_of
from tests.knowledge.samples import contents, noted
from tests.support.servers import api_client
from tests.support.waiting import race, wait_until
from vendostore import errors
from vendostore.contract.embedders import Embeddings
from vendostore.rag import CallOptions


class StandIn(BaseHTTPRequestHandler):
    """Speaks OpenAI's embeddings API, backwards. It first plays the faults in `server.script`."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        fault = self.server.script.pop(0) if self.server.script else None
        if fault == "hang":
            self.server.done.wait()
            return
        data = [{"index": at, "embedding": [1, len(text)]} for at, text in enumerate(body["input"])]
        reply = {"data": data[: 1 if fault == "short" else None][::-1], "usage": {"total_tokens": len(data)}}
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(b"<html>" if fault == "html" else json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def stand_in(configure):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.script, server.done = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        configure(EMBEDDER="openai", EMBEDDING_URL=server.url, EMBEDDING_API_KEY="key", EMBEDDING_MODEL="m")
        yield server
        server.done.set()
        server.shutdown()


def readiness():
    return apps.get_app_config("vendostore_knowledge").readiness()["embedder"]


def test_a_remote_embedder_gets_batches_and_its_results_are_matched_by_index(local, stand_in):
    spent = []
    stand_in.script = [429, 503]
    texts = ["x" * length for length in range(1, 151)]
    local.knowledge.put_many("s", noted(*texts), options=CallOptions(request_logger=spent.append))

    assert contents(local.knowledge.semantic_query("s", embedding=[1, 0], k=20)) == texts[:20]
    assert [(usage.model, usage.texts, usage.tokens) for usage in spent] == [("m", 150, 150)]
    assert len(stand_in.requests) == 5
    assert {(path, key, body["model"], len(body["input"])) for path, key, body in stand_in.requests} == {
        ("/v1/embeddings", "Bearer key", "m", size) for size in (64, 22)
    }


@pytest.mark.parametrize(("script", "requests"), [([500] * 9, 4), ([401], 1), (["short"], 1), (["html"], 1)])
def test_a_failing_remote_embedder_is_retried_within_bounds_and_nothing_is_written(
    local, stand_in, script, requests, caplog
):
    stand_in.script = list(script)
    with pytest.raises(errors.Unavailable):
        local.knowledge.put_many("s", noted("private", "text"))
    assert (len(stand_in.requests), local.sessions.get("s"), readiness()) == (requests, None, "unavailable")
    assert "embed" in caplog.text and "private" not in caplog.text

    stand_in.script = []
    local.knowledge.put("s", "x")
    assert readiness() == "ok"


def test_a_remote_embedder_that_hangs_times_out(stand_in):
    stand_in.script = ["hang"] * 4
    with pytest.raises(errors.Unavailable, match="Timeout"):
        OpenAIEmbedder("m", stand_in.url, timeout=0.05, first_pause=0).embed(["x"])


@pytest.mark.parametrize("vectors", [[[0, 0], [1, 0]], [[float("nan")], [1]], [[1]], [[1], [1, 2]]], ids=str)
def test_bad_vectors_from_an_embedder_are_not_stored(quick, monkeypatch, vectors):
    monkeypatch.setattr(WordEmbedder, "embed", lambda *_: Embeddings(vectors=vectors, tokens=0))
    with pytest.raises(errors.Unavailable):
        quick.put_many("s", noted("a", "b"))
    assert quick.scan("s") == []


def test_with_no_embedder_search_is_by_keyword(local, configure, source):
    configure(EMBEDDER="none")
    local.knowledge.put_many("s", noted("late orders", "cats", "!!!"))
    local.tools.put("t", [{"name": "a", "description": "orders"}, {"name": "b"}])
    local.tools.put("t", [{"name": "b"}, {"name": "a", "description": "orders"}, {"name": "c"}])

    assert (local.describe().semantic_recall_capable, readiness()) == (False, "none")
    assert contents(local.knowledge.semantic_query("s", "order")) == ["late orders"]
    assert local.knowledge.semantic_query("s", "?") == []
    assert [tool.name for tool in local.tools.search("t", "order with b")] == ["b", "a"]
    with pytest.raises(errors.Invalid, match="no embedder"):
        local.knowledge.semantic_query("s", "order", mode="vector")

    configure(EMBEDDER=path_of(WordEmbedder))
    assert contents(local.knowledge.semantic_query("s", "order")) == ["late orders"]


def test_a_wrong_setting_says_what_is_wrong(local, configure):
    configure(EMBEDDING_MODEL="no-such-model")
    with pytest.raises(errors.Unavailable, match="no-such-model"):
        local.knowledge.put("s", "x")
    configure(EMBEDDER="opnai")
    with pytest.raises(ImproperlyConfigured, match="EMBEDDER must be"):
        local.knowledge.put("s", "x")


def test_no_connection_is_held_while_embedding(local, quick, monkeypatch):
    held = []
    monkeypatch.setattr(WordEmbedder, "before", lambda *_: held.append(connection.connection is not None))
    quick.put("s", "x", id="a")
    quick.update("s", "a", "y")
    quick.semantic_query("s", "y")
    local.tools.put("t", [{"name": "x"}])
    assert held == [False] * 4


def test_of_two_edits_that_embed_at_once_one_wins(quick, monkeypatch):
    quick.put("s", "x", id="a")
    both = threading.Barrier(2, timeout=30)
    monkeypatch.setattr(WordEmbedder, "before", lambda *_: both.wait())
    results = race(*(lambda text=text: quick.update("s", "a", text, expected_revision=1) for text in "yz"))
    assert [each for each in results if not isinstance(each, errors.RevisionConflict)] == [
        quick.get("s", "a")
    ]


async def test_many_big_async_writes_stall_no_other_call(local, configure, tmp_path, monkeypatch):
    monkeypatch.setenv("GATE", str(tmp_path))
    configure(EMBEDDER=path_of(GatedEmbedder))
    await local.knowledge.aput("s", "found")
    writes = [asyncio.ensure_future(local.knowledge.aput(f"s{n}", "slow " * 1000)) for n in range(40)]
    try:
        await asyncio.to_thread(wait_until, (tmp_path / "reached").exists)
        assert contents(await asyncio.wait_for(local.knowledge.asemantic_query("s", "found"), 30)) == [
            "found"
        ]
        assert not any(write.done() for write in writes)
    finally:
        (tmp_path / "open").touch()
        await asyncio.gather(*writes)


def test_many_big_requests_stall_no_other_request(start_server, subject, tmp_path):
    server = start_server(env={"VENDOSTORE_EMBEDDER": path_of(GatedEmbedder), "GATE": str(tmp_path)})
    at_the_limit = ("slow " * 1000).ljust(2**21)
    texts = [at_the_limit, *["slow " * 1000, "slow " * 14_000] * 12]
    with api_client(server, subject) as api, ThreadPoolExecutor(len(texts)) as pool:
        writes = [pool.submit(api.post, "/sessions/big/entries", json={"entries": noted(t)}) for t in texts]
        try:
            wait_until((tmp_path / "reached").exists)
            wait_until(lambda: all(write.running() for write in writes))
            for _ in range(10):
                assert api.post("/sessions/s/entries", json={"entries": noted("found")}).is_success
                assert api.post("/sessions/s/search", json={"query": "found"}).json()["items"]
                assert api.get("/threads").is_success
            assert not any(write.done() for write in writes)
        finally:
            (tmp_path / "open").touch()
        assert [write.result().status_code for write in writes] == [200] * len(texts)


def test_a_write_without_the_embedder_that_a_session_needs_says_so(quick, configure):
    quick.put("s", "x")
    configure(EMBEDDER="none")
    with pytest.raises(errors.EmbeddingModelMismatch, match='EMBEDDER is "none"'):
        quick.put("s", "y")


def test_a_model_is_loaded_from_a_folder_and_a_missing_file_is_named(local, configure, tmp_path):
    local.knowledge.put_many("s", noted("Cats purr", "The parcel arrived late"))
    configure(EMBEDDING_FOLDER=str(tmp_path))
    with pytest.raises(errors.Unavailable, match=r"onnx/model_quantized\.onnx"):
        local.knowledge.semantic_query("s", "delayed shipment")

    shutil.copytree(LocalEmbedder()._model().model._model_dir, tmp_path, dirs_exist_ok=True)
    assert local.knowledge.semantic_query("s", "delayed shipment")[0].content == "The parcel arrived late"


def test_callers_that_wait_for_a_failing_download_share_its_failure(monkeypatch):
    all_waiting, lock, loads = threading.Barrier(4, timeout=30), threading.Lock(), []

    class Queue:
        def __enter__(self):
            all_waiting.wait()
            lock.acquire()

        def __exit__(self, *_):
            lock.release()

    def load(_):
        loads.append(1)
        raise errors.Unavailable("offline")

    monkeypatch.setattr(local_embedder, "_loading", Queue())
    monkeypatch.setattr(LocalEmbedder, "_load", load)
    embedder = LocalEmbedder()
    assert [str(error) for error in race(*[lambda: embedder.fits("x")] * 4)] == ["offline"] * 4
    assert len(loads) == 1
