"""SIGTERM, with everything open that could hold a server up."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.operations.scrapes import scrape, total
from tests.support.servers import api_client, bearer, make_key
from tests.support.waiting import race, wait_until
from vendostore.core.db import atomic, rows

BOOK = " ".join(f"Order {number} was late." for number in range(90_000))


def begin(server, key, path, body):
    """Returns once the application has the request, and all of its body is on the way."""
    data = json.dumps(body).encode()
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(
        f"POST /v1{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        f"Expect: 100-continue\r\nContent-Length: {len(data)}\r\n\r\n".encode()
    )
    assert b" 100 " in connection.recv(100)
    connection.sendall(data)
    return connection


def outcome(connection):
    with connection:
        reply = HTTPResponse(connection)
        reply.begin()
        assert json.load(reply)
        return reply.status


def test_one_worker_or_several_stop_cleanly_within_ten_seconds(
    start_server, local, subject, service_key, thread, tmp_path
):
    key = make_key(subject)
    local.elicitation.set_pending("s1", "Well?", id="q")
    local.threads.create(thread)

    def stop(workers):
        server = start_server("--workers", workers, env={"TMPDIR": str(tmp_path)})
        wait_until(lambda: server.output.count("startup complete") == int(workers), timeout=90)
        with (
            api_client(server, subject) as api,
            ThreadPoolExecutor() as pool,
            connect(server.ws_url, additional_headers=bearer(key)) as listener,
        ):
            poll = pool.submit(api.get, "/elicitations/q?wait=60")
            wait_until(lambda: total(scrape(server, service_key), "vendostore_waiting") == 2)
            writes = [
                begin(server, key, f"/threads/{thread}/messages", {"messages": [{}]}),
                begin(server, key, f"/sessions/big{workers}/entries", {"entries": [{"content": BOOK}]}),
            ]
            started = time.monotonic()
            server.stop()
            assert time.monotonic() - started < 10
            assert server.process.returncode == 0 and "Traceback" not in server.output
            assert poll.result().json()["status"] == "pending"
            with pytest.raises(ConnectionClosed, match="1012"):
                listener.recv()
            assert outcome(writes[0]) == 503
            # A fast machine embeds it all within the grace.
            assert (outcome(writes[1]), len(local.knowledge.scan(f"big{workers}"))) in ((503, 0), (200, 1))

    with atomic():
        # As a frozen database would, this holds the turn's thread for good.
        rows("SELECT FROM vendostore_threads WHERE public_id = %(id)s FOR UPDATE", {"id": thread})
        assert race(lambda: stop("1"), lambda: stop("2")) == [None, None]
    assert not list(tmp_path.glob("vendostore-metrics-*"))


def test_a_reader_that_has_stalled_does_not_hold_up_the_stop(start_server, local, subject):
    local.streams.create("long")
    for _ in range(16):
        local.streams.append("long", ["x" * 900_000])
    server = start_server()
    request = "GET /v1/stream/long?offset=-1&live=sse HTTP/1.1\r\nHost: localhost\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as reader:
        reader.sendall(f"{request}Authorization: Bearer {make_key(subject)}\r\n\r\n".encode())
        assert reader.recv(100).startswith(b"HTTP/1.1 200")
        time.sleep(1.5)  # For the buffers on the way to fill, which nothing shows from outside.
        server.stop()
    assert "graceful shutdown exceeded" not in server.output and "Traceback" not in server.output
