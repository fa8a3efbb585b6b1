"""Vector search and ingest with the vectors given, against Chroma, LangGraph and langchain-postgres."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.bench import Bench
from benchmarks.harness import Contender, Row, in_turns, require
from benchmarks.worker import Call

SIZES = (200, 2_000, 20_000)
_OTHER_SESSIONS = 100
_QUERIES = 110
# Each filter passes one run in twenty.
_RUNS = 20
# These keep each session apart, so other sessions' entries cost them nothing.
_APART = ("Chroma", "PGVectorStore, HNSW")


def run(bench: Bench) -> Iterator[Row]:
    peers = {
        "Chroma": ("Chroma", str(bench.home.path / "chroma")),
        "LangGraph, HNSW": ("LangGraph", bench.new_database("langgraph_hnsw"), "hnsw"),
        "LangGraph, flat": ("LangGraph", bench.new_database("langgraph_flat"), "flat"),
        "PGVector": ("LangChainPgVector", bench.new_database("pgvector")),
        "PGVectorStore, HNSW": ("LangChainPgVectorStore", bench.new_database("pgvectorstore")),
    }
    with contextlib.ExitStack() as stack:
        everyone = {"sync API": stack.enter_context(Contender("ours", "Knowledge"))}
        everyone |= {
            name: stack.enter_context(Contender("vector_stores", *how)) for name, how in peers.items()
        }
        stored = {size: data.vectors(size + 2 * _QUERIES, seed=size) for size in SIZES}
        yield from _ingest(everyone, stored)
        bench.query("VACUUM ANALYZE")
        for contender in everyone.values():
            contender.call("settle")
        for size in SIZES:
            for writes_before, filtered in ((None, False), (None, True), (0, False), (_QUERIES, True)):
                yield from _search(everyone, size, stored[size], filtered, writes_before)


def _add(session: str, vectors: Any, start: int, stop: int) -> Call:
    numbers = range(start, stop)
    ids, runs = [f"{session}-{each}" for each in numbers], [f"run-{each % _RUNS}" for each in numbers]
    return "add", session, ids, data.texts(len(numbers), 30, start), runs, vectors[start:stop].tolist()


def _ingest(everyone: Mapping[str, Contender], stored: Mapping[int, Any]) -> Iterator[Row]:
    for number in range(_OTHER_SESSIONS):
        call = _add(f"other-{number}", data.vectors(200, seed=number), 0, 200)
        for name in everyone.keys() - _APART:
            everyone[name].time([call])
    for size in SIZES:
        batches = [
            _add(f"size-{size}", stored[size], at, min(at + 1_000, size)) for at in range(0, size, 1_000)
        ]
        for name, seconds, _ in in_turns(everyone, dict.fromkeys(everyone, batches).__getitem__, turn=1):
            if size == SIZES[-1]:
                yield Row("Ingest 1,000, vectors given", name, seconds, everyone[name].ours)


def _search(
    everyone: Mapping[str, Contender], size: int, stored: Any, filtered: bool, writes_before: int | None
) -> Iterator[Row]:
    """With `writes_before` (how many came earlier), one entry is written before each search, untimed."""
    session, writing = f"size-{size}", writes_before is not None
    count = size + (writes_before or 0)
    calls: list[Call] = []
    best = []
    for number, query in enumerate(data.vectors(_QUERIES, seed=999)):
        if writing:
            calls.append(_add(session, stored, count, count + 1))
            count += 1
        candidates = np.arange(number % _RUNS, count, _RUNS) if filtered else np.arange(count)
        best.append(
            {f"{session}-{each}" for each in candidates[np.argsort(stored[candidates] @ -query)[:10]]}
        )
        calls.append(("search", session, query.tolist(), f"run-{number % _RUNS}" if filtered else None))

    work = f"Search {size:,}" + (", 5% filter" if filtered else "") + (", between writes" if writing else "")
    searches = slice(1, None, 2) if writing else slice(None)
    for name, seconds, results in in_turns(everyone, lambda _: calls, turn=20 if writing else 10):
        require(all(len(hits) <= 10 for hits in results[searches]), f"{name}: at most ten hits")
        found = sum(len(wanted & set(hits)) for wanted, hits in zip(best, results[searches], strict=True))
        recall = found / (10 * _QUERIES)
        require(recall == 1 or not everyone[name].ours, f"{work}: recall {recall}")
        yield Row(work, name, seconds[searches], everyone[name].ours, f"recall {recall:.2f}")
