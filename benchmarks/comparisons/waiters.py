"""10,000 socket subscriptions and 1,000 long polls on one worker: their cost, and that all are answered."""

import asyncio
import json
import time
from collections.abc import Iterator

from websockets.asyncio.client import ClientConnection, connect

from benchmarks import data
from benchmarks.bench import Bench, Server
from benchmarks.harness import Row, require
from benchmarks.load import Connection, allow_many_connections

_SOCKETS, _PER_SOCKET, _POLLS = 10, 1_000, 1_000
_PROBE = "/v1/threads/beside-waiters/messages?last=50"
_CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'waiters'"


def run(bench: Bench) -> Iterator[Row]:
    allow_many_connections()
    bench.store.threads.append("beside-waiters", data.messages(50))
    ids = [f"waited-{number}" for number in range(_SOCKETS * _PER_SOCKET + _POLLS)]
    for id in ids:
        bench.store.elicitation.set_pending(id, "Go on?", id=id, ttl_seconds=3_600)
    with bench.serve(env={"PGAPPNAME": "waiters"}) as server:
        yield from asyncio.run(_measure(bench, server, ids))


async def _measure(bench: Bench, server: Server, ids: list[str]) -> list[Row]:
    probe = await Connection.open(server.port, bench.key)
    probe.send(_PROBE)
    body = await probe.receive()
    require([item["message"] for item in json.loads(body)["items"]] == data.messages(50), "the messages")
    await probe.time(_PROBE, body, 100)
    idle = await probe.time(_PROBE, body, 1_000, pause=0.004)

    polled, subscribed = ids[:_POLLS], ids[_POLLS:]
    sockets = [await _subscribe(bench, server, subscribed[at::_SOCKETS]) for at in range(_SOCKETS)]
    polls = [await Connection.open(server.port, bench.key) for _ in polled]
    for id, poll in zip(polled, polls, strict=True):
        poll.send(f"/v1/elicitations/{id}?wait=60")
    await asyncio.sleep(3)  # For the polls to be asleep.
    busy = await probe.time(_PROBE, body, 1_000, pause=0.004)
    connections = bench.query(_CONNECTIONS)

    def answer_all() -> None:
        for id in ids:
            bench.store.elicitation.publish_result(id, None, {"status": "accept"})

    async def results_of(socket: ClientConnection) -> list[dict[str, str]]:
        return [json.loads(await socket.recv())["elicitation"] for _ in range(_PER_SOCKET)]

    start = time.perf_counter()
    async with asyncio.timeout(300):
        receiving = asyncio.gather(*map(results_of, sockets))
        await asyncio.to_thread(answer_all)
        answers = [json.loads(await poll.receive()) for poll in polls]
        answers += [answer for share in await receiving for answer in share]
    seconds = time.perf_counter() - start
    require(
        sorted(each["id"] for each in answers if each["status"] == "accept") == sorted(ids), "all delivered"
    )

    peak = server.peak_megabytes()
    connections = max(connections, bench.query(_CONNECTIONS))
    for poll in (probe, *polls):
        poll.close()
    note = f"all answered in {seconds:.0f} s; peak {peak} MB; {connections} database connections"
    return [
        Row("A read beside waiters", "11,000 waiting", busy, ours=True, note=note),
        Row("A read beside waiters", "idle", idle, is_control=True),
    ]


async def _subscribe(bench: Bench, server: Server, ids: list[str]) -> ClientConnection:
    headers = {"Authorization": f"Bearer {bench.key}"}
    socket = await connect(f"ws://127.0.0.1:{server.port}/v1/ws", additional_headers=headers, max_queue=None)
    for id in ids:
        await socket.send(json.dumps({"type": "subscribe", "topic": "result", "id": id}))
    for _ in ids:
        require(json.loads(await socket.recv())["type"] == "subscribed", "a subscription")
    return socket
