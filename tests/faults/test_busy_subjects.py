"""One subject's load, or a hung embedder, takes nothing from calls that have no part in it."""

import asyncio
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from tests.faults.usage import costs_under
from tests.knowledge.embedders import GatedEmbedder, path_of
from tests.knowledge.samples import noted
from tests.mcp.clients import call, connect, tool_names
from tests.support.servers import api_client, make_key
from tests.support.waiting import race, wait_until
from vendostore.contract.limits import MIB
from vendostore.core.db import atomic, rows
from vendostore.standalone.embedded.home import Home

PROMPT = {"timeout": 5}
OWN_VECTOR = {"entries": [{"content": "mine", "embedding": [1, 0]}]}


@pytest.fixture
def gated(start_server, tmp_path):
    """A server whose embedder hangs on the word "slow" until the test opens its gate."""
    env = {"VENDOSTORE_EMBEDDER": path_of(GatedEmbedder), "GATE": str(tmp_path)}
    server = start_server(env=env, mcp=True)
    server.is_hanging, server.open_gate = (tmp_path / "reached").exists, (tmp_path / "open").touch
    yield server
    server.open_gate()


def check_is_served(api):
    """For long enough that the load has arrived in full."""
    for _ in range(10):
        assert api.get("/threads", **PROMPT).status_code == 200
        assert api.post("/sessions/own/entries", json=OWN_VECTOR, **PROMPT).status_code == 200
        assert api.post("/sessions/own/search", json={"embedding": [1, 0]}, **PROMPT).json()["items"]
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("count", "path", "body"),
    [(16, "search", {"query": "slow"}), (9, "entries", {"entries": noted("slow " * 20_000)})],
    ids=["searches", "writes of 100 KB"],
)
def test_calls_that_embed_nothing_do_not_wait_for_the_embedder(gated, subject, count, path, body):
    with (
        api_client(gated, subject) as busy,
        api_client(gated, f"not-{subject}") as other,
        ThreadPoolExecutor(count) as pool,
        ExitStack() as finally_,
        costs_under(gated, mebibytes=150, seconds=10),
    ):
        finally_.callback(gated.open_gate)
        busy.post("/sessions/s/entries", json={"entries": noted("found")})
        load = [pool.submit(busy.post, f"/sessions/s/{path}", json=body) for _ in range(count)]
        wait_until(gated.is_hanging)
        check_is_served(other)
        check_is_served(busy)
        assert other.post("/sessions/s/entries", json={"entries": noted("quick")}, **PROMPT).is_success
        assert not any(each.done() for each in load)
        gated.open_gate()
        assert [each.result().status_code for each in load] == [200] * count


def test_large_writes_that_wait_for_the_embedder_leave_room_for_other_large_calls(gated, subject):
    body = json.dumps({"entries": noted("slow")}).ljust(2 * MIB)
    with ExitStack() as stack:
        *busy, other = (stack.enter_context(api_client(gated, f"{subject}-{n}")) for n in range(3))
        pool = stack.enter_context(ThreadPoolExecutor())
        stack.callback(gated.open_gate)
        load = [pool.submit(api.post, "/sessions/s/entries", content=body) for api in busy]
        wait_until(gated.is_hanging)
        for _ in range(10):
            assert other.post("/threads", content="{}".ljust(2 * MIB), **PROMPT).is_success
        gated.open_gate()
        assert [each.result().status_code for each in load] == [200, 200]


def test_held_mcp_calls_count_for_the_memory_that_their_bodies_take(start_server, local, subject):
    server, id = start_server(mcp=True), local.elicitation.set_pending("s", "Go on?").id
    waiting = {"name": "wait_for_answer", "arguments": {"question_id": id, "wait_seconds": 2}}
    params = {**waiting, "_meta": {"padding": [{}] * 250_000}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with api_client(server, subject) as api, costs_under(server, mebibytes=380, seconds=20):
        replies = race(*[lambda: api.post(f"{server.url}/mcp", content=body, headers=headers)] * 30)
    assert {reply.status_code for reply in replies} == {200, 429}


async def test_mcp_calls_behind_a_slow_embedder_delay_no_long_poll_and_no_new_client(gated, local, subject):
    question = await local.elicitation.aset_pending("s", "Go on?")
    key, new_key = [await asyncio.to_thread(make_key, name) for name in (subject, f"not-{subject}")]
    with (
        await asyncio.to_thread(api_client, gated, subject) as api,
        costs_under(gated, mebibytes=200, seconds=15),
    ):
        async with connect(gated, key) as agent:
            remembering = asyncio.gather(
                *(call(agent, "remember", session_id="s", content=f"slow {n}") for n in range(34))
            )
            await asyncio.to_thread(wait_until, gated.is_hanging)
            async with asyncio.timeout(10), connect(gated, new_key) as newcomer:
                poll = asyncio.create_task(asyncio.to_thread(api.get, f"/elicitations/{question.id}?wait=30"))
                assert "remember" in await tool_names(newcomer)
                await local.elicitation.apublish_result(question.id, None, {"status": "decline"})
                assert (await poll).json()["status"] == "decline"
            assert not remembering.done()
            gated.open_gate()
            assert len({entry["id"] for entry in await remembering}) == 34


def test_a_subject_whose_searches_take_long_leaves_connections_to_others(start_server, subject):
    server = start_server(env={"VENDOSTORE_MIRROR_BYTES": "0"})
    with (
        api_client(server, subject) as busy,
        api_client(server, f"not-{subject}") as other,
        ThreadPoolExecutor(12) as pool,
        costs_under(server, mebibytes=100, seconds=10),
    ):
        busy.post("/sessions/s/entries", json=OWN_VECTOR)
        with atomic():
            # To the pool, a search that waits for a lock is like one of a huge session.
            rows("LOCK TABLE vendostore_passages")
            load = [
                pool.submit(busy.post, "/sessions/s/search", json={"embedding": [1, 0]}) for _ in range(12)
            ]
            wait_until(lambda: rows("SELECT count(*) FROM pg_locks WHERE NOT granted")[0][0] >= 4)
            for _ in range(10):
                assert race(*[lambda: other.get("/threads", **PROMPT).status_code] * 4) == [200] * 4
        assert [each.result().status_code for each in load] == [200] * 12


def test_text_with_the_callers_own_vectors_is_bounded_like_other_text(server, api):
    entries = [{"content": "word " * (MIB // 5), "embedding": [1, 0]}] * 28
    with costs_under(server, mebibytes=200, seconds=2):
        refusal = api.post("/sessions/s/entries", json={"entries": entries}).json()["error"]
    assert refusal["details"]["limit"] == "max_embed_bytes"


def test_while_postgresql_is_frozen_every_request_gets_503(start_server, subject):
    server = start_server(mcp=True)
    with api_client(server, subject) as api, costs_under(server, mebibytes=100, seconds=10):
        race(*[lambda: api.get("/threads")] * 24)
        frozen = [
            Home.locate().pid("postgres"),
            *(pid for (pid,) in rows("SELECT pid FROM pg_stat_activity")),
        ]
        try:
            signal_all(frozen, signal.SIGSTOP)
            replies = race(*[lambda: api.get("/threads", timeout=40)] * 24)
        finally:
            signal_all(frozen, signal.SIGCONT)
        assert {(reply.status_code, "Retry-After" in reply.headers) for reply in replies} == {(503, True)}
        wait_until(lambda: api.get("/threads").is_success)


def signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
