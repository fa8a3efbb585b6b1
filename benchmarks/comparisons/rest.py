"""Reading the last 50 messages over HTTP, with a key, against a stock DRF `ModelViewSet` with none."""

import asyncio
import json
import os
import sys
import time
from collections.abc import Iterator, Mapping

from benchmarks import data
from benchmarks.bench import COMMAND, Bench
from benchmarks.harness import Row, require
from benchmarks.load import Connection

TARGET = "/v1/threads/rest/messages?last=50"
_CONNECTIONS = 16
_STOCK = ["-m", "uvicorn", "--factory", "benchmarks.contenders.stock_drf:application", "--no-access-log"]


def run(bench: Bench) -> Iterator[Row]:
    bench.store.threads.append("rest", data.messages(1_000))
    on_one_core = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    with (
        bench.serve(*on_one_core, *COMMAND, "serve") as ours,
        bench.serve(
            *on_one_core, sys.executable, *_STOCK, env={"PEER_URL": bench.new_database("stock")}
        ) as stock,
    ):
        yield from asyncio.run(_compare({"REST": ours.port, "ModelViewSet": stock.port}, bench.key))


async def _compare(ports: Mapping[str, int], key: str) -> list[Row]:
    alone: dict[str, list[float]] = {name: [] for name in ports}
    loaded: dict[str, list[float]] = {name: [] for name in ports}
    for _ in range(11):
        for name, port in ports.items():
            connections = [await Connection.open(port, key) for _ in range(_CONNECTIONS)]
            connections[0].send(TARGET)
            body = await connections[0].receive()
            reply = json.loads(body)
            items = reply["items"] if name == "REST" else reply
            require(
                [item["message"] for item in items] == data.messages(1_000)[-50:], f"{name}: the messages"
            )
            alone[name] += await connections[0].time(TARGET, body, 50)
            start = time.perf_counter()
            await asyncio.gather(*(connection.time(TARGET, body, 30) for connection in connections))
            loaded[name].append((time.perf_counter() - start) / (30 * _CONNECTIONS))
            for connection in connections:
                connection.close()
    return [
        *(Row("Last 50 over HTTP, alone", name, alone[name][50:], name == "REST") for name in ports),
        *(
            Row("Last 50 over HTTP, 16 at once, per request", name, loaded[name][1:], name == "REST")
            for name in ports
        ),
    ]
