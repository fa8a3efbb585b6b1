"""A quiet subject's reads while another subject floods the same worker."""

import asyncio
import json
import multiprocessing
from collections.abc import Iterator
from multiprocessing.sharedctypes import Synchronized

from benchmarks import data
from benchmarks.bench import Bench
from benchmarks.harness import Row, require
from benchmarks.load import Connection

_FLOODERS, _ROUNDS, _READS = 64, 5, 400
_QUIET, _FLOODED = "/v1/threads/quiet/messages?last=50", "/v1/threads/flooded/messages?last=50"


def run(bench: Bench) -> Iterator[Row]:
    bench.store.threads.append("quiet", data.messages(50))
    bench.store.as_subject("flooder").threads.append("flooded", data.messages(50))
    keys = bench.key, bench.new_key("--subject", "flooder")
    with bench.serve() as server:
        yield from asyncio.run(_measure(server.port, *keys))


async def _measure(port: int, key: str, flooders_key: str) -> list[Row]:
    probe = await Connection.open(port, key)
    probe.send(_QUIET)
    body = await probe.receive()
    require([item["message"] for item in json.loads(body)["items"]] == data.messages(50), "the messages")
    await probe.time(_QUIET, body, 100)
    processes = multiprocessing.get_context("spawn")
    served, idle, busy = processes.Value("q", 0), [], []
    for _ in range(_ROUNDS):
        idle += await probe.time(_QUIET, body, _READS, pause=0.004)
        flood = processes.Process(target=_flood, args=[port, flooders_key, served], daemon=True)
        flood.start()
        warm = served.value + 500
        while served.value < warm and flood.is_alive():
            await probe.time(_QUIET, body, 1, pause=0.05)
        busy += await probe.time(_QUIET, body, _READS, pause=0.004)
        require(flood.is_alive(), "the flood")
        flood.kill()
        flood.join()
        await asyncio.sleep(0.5)
    probe.close()
    flooded = Row("A read beside a flood", f"{_FLOODERS} connections of another subject", busy, ours=True)
    alone = Row(flooded.work, "idle", idle, is_control=True)
    note = f"p99 is {flooded.p99 / alone.p99:.1f} times idle; {served.value:,} of the flood's reads served"
    return [Row(flooded.work, flooded.contender, busy, ours=True, note=note), alone]


def _flood(port: int, key: str, served: "Synchronized[int]") -> None:
    async def read_for_ever() -> None:
        connection = await Connection.open(port, key)
        while True:
            connection.send(_FLOODED)
            await connection.receive()
            served.get_obj().value += 1  # With no lock, which a kill could leave taken.

    async def all_at_once() -> None:
        await asyncio.gather(*(read_for_ever() for _ in range(_FLOODERS)))

    asyncio.run(all_at_once())
