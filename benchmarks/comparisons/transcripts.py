"""Transcripts, against the OpenAI Agents SDK's `SQLAlchemySession` and langchain-postgres."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchmarks import data
from benchmarks.bench import Bench
from benchmarks.harness import Contender, Row, in_turns, require
from benchmarks.worker import Call

SYNC, ADAPTER, SESSION, HISTORY = "sync API", "Agents adapter", "SQLAlchemySession", "langchain-postgres"
_CALLS = 510
_STORED_BYTES = """SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables
    WHERE relname ~ '^vendostore_(thread|message|receipt|activities)'"""


def run(bench: Bench) -> Iterator[Row]:
    with (
        Contender("ours", "Threads") as sync,
        Contender("ours", "AgentsSession") as adapter,
        Contender("histories", "SqlAlchemy", bench.new_database("sessions")) as session,
        Contender("histories", "LangChainHistory", bench.new_database("histories")) as history,
    ):
        everyone = {SYNC: sync, ADAPTER: adapter, SESSION: session, HISTORY: history}
        yield from _against_peers(bench, everyone)
        yield from _long_thread(bench, sync)


def _against_peers(bench: Bench, everyone: Mapping[str, Contender]) -> Iterator[Row]:
    stored, fresh = data.messages(1_000), data.messages(2 * _CALLS, seed=1)
    pairs = [fresh[at : at + 2] for at in range(0, len(fresh), 2)]
    for name, contender in everyone.items():
        for thread in ("read", "turns"):
            contender.call("append", f"{name} {thread}", stored)
        contender.time([("append", f"{name} other {number}", stored[:50]) for number in range(200)])
    # As a database that has been in use would be.
    for database in ("vendostore", "sessions", "histories"):
        bench.query("VACUUM ANALYZE", database)

    def compare(
        work: str, names: Sequence[str], calls: Sequence[Call], expected: Sequence[Any]
    ) -> Iterator[Row]:
        def own(name: str) -> list[Call]:
            return [(method, f"{name} {thread}", *rest) for method, thread, *rest in calls]

        for name, seconds, results in in_turns({name: everyone[name] for name in names}, own):
            require(results == expected, f"{name}: {work}")
            yield Row(work, name, seconds, everyone[name].ours)

    histories = [(stored + fresh)[950 + 2 * turn : 1_000 + 2 * turn] for turn in range(_CALLS)]
    sessions = (ADAPTER, SESSION)
    yield from compare(
        "A turn: last 50, then append 2", sessions, [("turn", "turns", pair) for pair in pairs], histories
    )
    yield from compare(
        "Append 2", list(everyone), [("append", "new", pair) for pair in pairs], [None] * _CALLS
    )
    for name, contender in everyone.items():
        require(contender.call("read", f"{name} new", None) == fresh, f"{name}: what was appended")
    yield from compare("Last 50", (SYNC, *sessions), [("read", "read", 50)] * _CALLS, [stored[-50:]] * _CALLS)
    yield from compare("All 1,000", list(everyone), [("read", "read", None)] * 110, [stored] * 110)
    yield from compare("Pop", sessions, [("pop", "new")] * _CALLS, fresh[::-1][:_CALLS])

    for name in sessions:
        everyone[name].time([("append", f"{name} {number}", stored[:20]) for number in range(210)])
    yield from compare("Clear 20", sessions, [("clear", number) for number in range(210)], [None] * 210)
    for name in sessions:
        left = everyone[name].time([("read", f"{name} {number}", None) for number in range(210)])
        require(all(messages == [] for _, messages in left), f"{name}: clear")


def _long_thread(bench: Bench, ours: Contender) -> Iterator[Row]:
    batch, pair = data.messages(5_000), data.messages(2)
    ours.time([("append", "long", batch)] * 20)
    ours.time([("append", f"short {number}", batch[:10]) for number in range(_CALLS)])
    ours.call("append", "short", batch[-50:])
    both = {"long": ours, "short": ours}

    reads = {
        name: (times, read)
        for name, times, read in in_turns(both, lambda name: [("read", name, 50)] * _CALLS)
    }
    require(reads["long"][1] == reads["short"][1] == [batch[-50:]] * _CALLS, "the last 50 of a long thread")
    yield Row("Last 50, by length", "100,000 messages", reads["long"][0], ours=True)
    yield Row("Last 50, by length", "50 messages", reads["short"][0], is_control=True)

    def appends(name: str) -> list[Call]:
        return [("append", "long" if name == "long" else f"short {number}", pair) for number in range(_CALLS)]

    times = {name: seconds for name, seconds, _ in in_turns(both, appends)}
    require(
        ours.call("read", "long", 2 * _CALLS + 1) == [batch[-1], *pair * _CALLS], "appends to a long thread"
    )
    for number in range(_CALLS):
        require(ours.call("read", f"short {number}", None) == batch[:10] + pair, "an append to a short one")
    before = bench.query(_STORED_BYTES)
    ours.time([("append", f"stored {number % 10}", pair) for number in range(2_000)])
    ratio = (bench.query(_STORED_BYTES) - before) / (2_000 * len(json.dumps(pair, separators=(",", ":"))))
    yield Row(
        "Append 2, by length", "100,000 messages", times["long"], True, f"{ratio:.2f} bytes stored per byte"
    )
    yield Row("Append 2, by length", "10 messages", times["short"], is_control=True)
