"""Ingest and search from text, with the same embedding model on each side."""

from collections.abc import Iterator

from benchmarks import data
from benchmarks.bench import Bench
from benchmarks.harness import Contender, Row, in_turns, require


def run(bench: Bench) -> Iterator[Row]:
    texts = data.texts(2_000, 100)
    batches = [("add_texts", "texts", texts[at : at + 100]) for at in range(0, len(texts), 100)]
    with (
        Contender("ours", "Knowledge") as ours,
        Contender("vector_stores", "LangGraphWithModel", bench.new_database("text_hnsw"), "hnsw") as indexed,
        Contender("vector_stores", "LangGraphWithModel", bench.new_database("text_flat"), "flat") as flat,
        Contender("vector_stores", "Fp32Model", 256) as batched,
        Contender("vector_stores", "Fp32Model", 4) as small_batches,
    ):
        writers = {
            "sync API": ours,
            "fp32 model alone": batched,
            "fp32 model alone, batches of 4": small_batches,
        }
        for name, seconds, counts in in_turns(
            writers, lambda name: batches if writers[name].ours else batches[:9], 1
        ):
            require(set(counts) == {100}, f"{name}: ingest")
            yield Row("Ingest 100 texts of 100 words", name, seconds, writers[name].ours)

        for peer in (indexed, flat):
            peer.time(batches)
            peer.call("settle")
        searchers = {
            "sync API, hybrid": ours,
            "LangGraph, HNSW, vector only": indexed,
            "LangGraph, flat, vector only": flat,
        }
        queries = [("search_text", "texts", query) for query in data.texts(210, 8, seed=1)]
        for name, seconds, results in in_turns(searchers, lambda _: queries):
            require(all(len(set(hits) & set(texts)) == 10 for hits in results), f"{name}: ten stored texts")
            require(
                searchers[name].call("search_text", "texts", texts[7])[0] == texts[7], f"{name}: a known text"
            )
            yield Row("Search 2,000 from text", name, seconds, searchers[name].ours)
