"""LangGraph's checkpoints, against `PostgresSaver`: one node, and two messages a turn, for 300 turns."""

import contextlib
import random
from collections.abc import Iterator, Mapping

from benchmarks.bench import Bench
from benchmarks.harness import Contender, Row, in_turns, require
from benchmarks.worker import Call

OURS, PEER, PEERS_BEST = "VendostoreSaver", "PostgresSaver", "PostgresSaver, DeltaChannel"
OURS_ASYNC, PEER_ASYNC = "VendostoreSaver, async", "AsyncPostgresSaver"
OVER_HTTP = "VendostoreSaver, over HTTP"
_OUR_CHANNELS = {OURS: "add_messages"} | {
    f"{OURS}, {each}": each for each in ("DeltaChannel", "TranscriptChannel")
}
_BLOCKING, _ASYNC = (OURS, PEER, PEERS_BEST, *list(_OUR_CHANNELS)[1:], OVER_HTTP), (OURS_ASYNC, PEER_ASYNC)
_TURNS, _MESSAGE_BYTES = 300, 840
# A turn's time is the median of those within so many of it. Short threads are quick, so there are several.
_NEAR, _SHORT_THREADS, _COLD_READS = 10, 10, 30
_STORED_BYTES = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables"


def run(bench: Bench) -> Iterator[Row]:
    with bench.serve() as server, contextlib.ExitStack() as stack:
        everyone = {name: Contender("ours", "Graph", channel) for name, channel in _OUR_CHANNELS.items()}
        everyone |= {
            OURS_ASYNC: Contender("ours", "Graph", "add_messages"),
            OVER_HTTP: Contender("ours", "Graph", "add_messages", server.url, bench.key),
            PEER: Contender("postgres_saver", "Blocking", "add_messages", bench.new_database("plain")),
            PEERS_BEST: Contender("postgres_saver", "Blocking", "DeltaChannel", bench.new_database("delta")),
            PEER_ASYNC: Contender("postgres_saver", "Async", "add_messages", bench.new_database("awaited")),
        }
        for contender in everyone.values():
            stack.enter_context(contender)
        everyone[PEER_ASYNC].call("connect")
        yield from _compare(bench, everyone)


def _compare(bench: Bench, everyone: Mapping[str, Contender]) -> Iterator[Row]:
    texts = _texts(_TURNS + _NEAR)

    def turns(name: str, thread: object, count: int) -> list[Call]:
        return [("aturn" if name in _ASYNC else "turn", f"{name} {thread}", text) for text in texts[:count]]

    def timed(thread: object, count: int) -> dict[str, list[float]]:
        """The first turn is left out."""
        expected = [(2 * number, text[::-1]) for number, text in enumerate(texts[:count], 1)]
        seconds = {}
        for name, seconds[name], results in in_turns(
            everyone, lambda name: turns(name, thread, count), turn=1
        ):
            require(results == expected, f"{name}: the conversation")
        return seconds

    stored = {}
    databases = dict.fromkeys(_OUR_CHANNELS, "vendostore") | {PEER: "plain", PEERS_BEST: "delta"}
    for name, database in databases.items():
        before = bench.query(_STORED_BYTES, database)
        everyone[name].time(turns(name, "stored", _TURNS))
        stored[name] = f"{(bench.query(_STORED_BYTES, database) - before) / 1e6:.1f} MB stored"

    def rows(work: str, seconds: Mapping[str, list[float]], notes: Mapping[str, str]) -> Iterator[Row]:
        for group, title in (_BLOCKING, work), (_ASYNC, f"{work}, async"):
            for name in filter(seconds.__contains__, group):
                yield Row(title, name, seconds[name], everyone[name].ours, notes.get(name, ""))

    short = [timed(number, 13) for number in range(_SHORT_THREADS)]
    yield from rows(
        "Graph turn 10", {name: [at for each in short for at in each[name][-7:]] for name in everyone}, {}
    )
    long = timed("long", len(texts))
    for turn in 100, _TURNS:
        near = {name: seconds[turn - _NEAR - 1 : turn + _NEAR - 1] for name, seconds in long.items()}
        yield from rows(f"Graph turn {turn}", near, stored if turn == _TURNS else {})

    cold, readers = {}, {name: everyone[name] for name in _BLOCKING}
    for name, cold[name], results in in_turns(
        readers, lambda name: [("read_cold", f"{name} long")] * _COLD_READS
    ):
        require(results == [(2 * len(texts), texts[-1][::-1])] * _COLD_READS, f"{name}: a cold read")
    yield from rows(f"Graph of {len(texts)} turns, read on another worker", cold, {})


def _texts(count: int) -> list[str]:
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(5_000)]
    return [" ".join(chance.choices(words, k=_MESSAGE_BYTES // 3))[:_MESSAGE_BYTES] for _ in range(count)]
