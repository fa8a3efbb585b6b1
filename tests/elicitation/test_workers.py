"""Real server processes that share the database and a Redis of the test's own."""

import asyncio
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from django.test import override_settings

from tests.elicitation.examples import ACCEPT, PATIENCE, Calls, accept, open_socket, park
from tests.support.servers import api_client, make_key
from tests.support.waiting import wait_until
from vendostore.core.auth.keys import create_key, revoke_key
from vendostore.core.waiting.hub import hub


@pytest.fixture
def start_worker(start_server, own_redis):
    hub.rest()
    with override_settings(CHANNEL_LAYERS=own_redis.layers):
        yield lambda **env: start_server(env={"REDIS_URL": own_redis.url, **env})


def thread_count(server):
    return len(list(Path(f"/proc/{server.process.pid}/task").iterdir()))


def redis_state(server):
    ready = httpx.get(f"{server.url}/readyz", verify=False)
    assert ready.status_code == 200
    return ready.json()["redis"]


def test_an_answer_on_one_worker_reaches_every_kind_of_waiter_on_another(
    start_worker, own_redis, local, subject
):
    first, second = start_worker(), start_worker()
    with (
        api_client(first, subject) as asker,
        api_client(second, subject) as answerer,
        open_socket(first, make_key(subject)) as socket,
        ThreadPoolExecutor() as background,
    ):

        def exchange(id, *, answered_first=False):
            def answer():
                assert answerer.post(f"/elicitations/{id}/result", json=accept(id)).status_code == 200

            assert (
                asker.post("/sessions/s1/elicitations", json={"id": id, "message": "Go?"}).status_code == 201
            )
            if answered_first:
                answer()
            calls = Calls()
            poll = background.submit(asker.get, f"/elicitations/{id}?wait=60")
            socket.subscribe("result", id)
            local.elicitation.subscribe_result(id, calls)
            if not answered_first:
                assert asker.get(f"/elicitations/{id}?wait=0.05").json()["status"] == "pending"
                assert not poll.done()
                answer()
            arrived = socket.next()["elicitation"]["content"], poll.result(PATIENCE).json()["content"]
            assert (*arrived, calls.next().content) == (id, id, id)

        exchange("live")
        exchange("early", answered_first=True)
        own_redis.stop()
        wait_until(lambda: redis_state(first) == "unavailable")
        exchange("live, no Redis")
        exchange("early, no Redis", answered_first=True)
        own_redis.start()
        wait_until(lambda: redis_state(first) == redis_state(second) == "ok")
        exchange("live again")
    assert "Traceback" not in first.output + second.output


def test_a_question_outlives_the_worker_that_asked_it(start_worker, server, api, subject):
    doomed, third = start_worker(), start_worker()
    with api_client(doomed, subject) as asker:
        id = asker.post("/sessions/s1/elicitations", json={"message": "Go on?"}).json()["id"]
    doomed.kill()
    api.post(f"/elicitations/{id}/result", json=ACCEPT)
    with open_socket(third, make_key(subject)) as socket:
        socket.subscribe("result", id)
        assert socket.next()["elicitation"]["status"] == "accept"


def test_an_idle_socket_lives_while_those_without_credentials_close(start_worker, own_redis, local, subject):
    """One test, so that its waits overlap: the idle time, the deadline to log in, and a revocation."""
    worker = start_worker(VENDOSTORE_SOCKET_RECHECK_SECONDS="0.5")
    ids = [f"c{number}" for number in range(200)]
    with (
        open_socket(worker, make_key(subject)) as idle,
        open_socket(worker) as silent,
        open_socket(worker, create_key(subject, subject=subject)) as revoked,
    ):
        for id in ids:
            park(local.elicitation, id)
            idle.subscribe("result", id)
        revoked.subscribe("result", "never")
        quiet_since = time.monotonic()
        revoke_key(subject)
        assert revoked.close_code() == silent.close_code() == 4401

        # Four times redis-py's socket timeout.
        time.sleep(max(0, 20 - (time.monotonic() - quiet_since)))
        assert len(own_redis.groups()) == 200
        for id in ids:
            local.elicitation.publish_result(id, None, ACCEPT)
        assert sorted(idle.next()["id"] for _ in ids) == sorted(ids)
    assert "Traceback" not in worker.output


async def test_long_polls_hold_no_thread_and_end_when_the_client_or_server_does(
    start_worker, own_redis, local, subject
):
    worker = await asyncio.to_thread(start_worker)
    key = await asyncio.to_thread(make_key, subject)

    async def poll(id):
        park(local.elicitation, id)
        reader, writer = await asyncio.open_connection("127.0.0.1", worker.port)
        head = f"GET /v1/elicitations/{id}?wait=60 HTTP/1.0\r\nAuthorization: Bearer {key}\r\n\r\n"
        writer.write(head.encode())
        return reader, writer

    async def waiting(count):
        await asyncio.to_thread(wait_until, lambda: len(own_redis.groups()) == count)

    polls = [await poll(f"c{number}") for number in range(300)]
    await waiting(300)
    if sys.platform == "linux":
        assert thread_count(worker) < 100
    for _, writer in polls[100:]:
        writer.close()
    await waiting(100)

    with open_socket(worker, key) as socket:
        socket.subscribe("result", "c0")
        await asyncio.to_thread(worker.stop)
        assert socket.close_code() == 1012
    for reader, writer in polls[:100]:
        assert json.loads((await reader.read()).partition(b"\r\n\r\n")[2])["status"] == "pending"
        writer.close()
    assert "Traceback" not in worker.output
