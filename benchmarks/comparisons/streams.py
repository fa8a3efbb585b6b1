"""Appends of 60 bytes over HTTP, against the Durable Streams reference server on files; and 5,000 readers."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

import uvloop

from benchmarks.bench import Bench, Server
from benchmarks.harness import ROOT, Row, require
from benchmarks.load import Connection, allow_many_connections

_OURS, _PEER = "streams", "Reference server"
_PEER_SCRIPT = ROOT / "benchmarks" / "contenders" / "reference_streams" / "serve.js"
_ROUNDS, _WRITERS, _READERS = 11, 50, 5_000
_CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'readers'"


def run(bench: Bench) -> Iterator[Row]:
    allow_many_connections()
    key = bench.new_key("--service")
    with (
        bench.serve() as ours,
        bench.serve("node", str(_PEER_SCRIPT), "--data", str(bench.home.path / "reference")) as peer,
    ):
        yield from uvloop.run(_compare({_OURS: ours.port, _PEER: peer.port}, key))
    with bench.serve(env={"PGAPPNAME": "readers"}) as server:
        yield uvloop.run(asyncio.wait_for(_crowd(bench, server), 300))


def _item(number: int) -> bytes:
    return b'{"type":"text-delta","id":"reply","delta":"token %09d"}' % number


class _Stream:
    """A new JSON stream, with a connection for its writer."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.connection, self.target, self._count = connection, f"/v1/stream/{name}", 0

    async def create(self) -> "_Stream":
        self.connection.send(self.target, "PUT")
        await self.connection.receive()
        return self

    def start_append(self) -> bytes:
        self._count += 1
        self.connection.send(self.target, "POST", item := _item(self._count))
        return item

    async def time_appends(self, count: int) -> list[float]:
        seconds = []
        for _ in range(count):
            start = time.perf_counter()
            self.start_append()
            await self.connection.receive()
            seconds.append(time.perf_counter() - start)
        return seconds

    async def time_delivery(self, reader: Connection) -> float:
        start = time.perf_counter()
        await reader.wait_for(self.start_append())
        seconds = time.perf_counter() - start
        await self.connection.receive()
        return seconds

    async def follow(self, reader: Connection) -> Connection:
        reader.send(f"{self.target}?offset=now&live=sse")
        await reader.wait_for(b'"upToDate":true')
        return reader

    async def check_and_close(self) -> None:
        self.connection.send(self.target)
        expected = [json.loads(_item(number + 1)) for number in range(self._count)]
        require(json.loads(await self.connection.receive()) == expected, f"the items of {self.target}")
        self.connection.close()


async def _compare(ports: Mapping[str, int], key: str) -> list[Row]:
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for turn in range(_ROUNDS):
        for name, port in ports.items():
            for work, seconds in (await _round(port, key, turn)).items():
                # The first round warms up.
                times[work][name] += seconds if turn else []
    return [
        Row(work, name, seconds, name == _OURS) for work in times for name, seconds in times[work].items()
    ]


async def _round(port: int, key: str, turn: int) -> dict[str, list[float]]:
    """Each writer is another subject, as on a server with many users."""
    streams = [
        await _Stream(await Connection.open(port, key, f"user-{number}"), f"{turn}-{number}").create()
        for number in range(_WRITERS)
    ]
    alone = await streams[0].time_appends(100)

    reader = await streams[1].follow(await Connection.open(port, key, "user-1"))
    delivered = []
    for _ in range(50):
        # For the reader to be asleep, as it is between a model's tokens.
        await asyncio.sleep(0.005)
        delivered.append(await streams[1].time_delivery(reader))
    reader.close()

    start = time.perf_counter()
    await asyncio.gather(*(stream.time_appends(40) for stream in streams))
    crowded = (time.perf_counter() - start) / (40 * _WRITERS)
    for stream in streams:
        await stream.check_and_close()
    return {"Append": alone, "Append to SSE reader": delivered, f"{_WRITERS} writers, per append": [crowded]}


async def _crowd(bench: Bench, server: Server) -> Row:
    """Each reader has a stream of its own, which costs the most."""
    writer = await Connection.open(server.port, bench.key)
    streams = [await _Stream(writer, f"crowd-{number}").create() for number in range(_READERS)]
    readers = [await stream.follow(await Connection.open(server.port, bench.key)) for stream in streams]
    seconds = [await stream.time_delivery(reader) for stream, reader in zip(streams, readers, strict=True)]
    note = (
        f"each reached; peak {server.peak_megabytes()} MB; {bench.query(_CONNECTIONS)} database connections"
    )
    for connection in (writer, *readers):
        connection.close()
    return Row(f"Append to one of {_READERS:,} SSE readers", _OURS, seconds, ours=True, note=note)
