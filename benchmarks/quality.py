"""Search quality: recall at k on labelled queries, through the public API with the settings in force.

    python benchmarks/quality.py --entries conversations.json --tools tools.json

Each file is a JSON list of `{name, documents: [{id, text}], queries: [{query, relevant: [id]}]}`.
An item is one session, written in order, or one toolset, in which an id is a tool's name.
"""

import argparse
import json
import statistics
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jsonschema

import vendostore
from vendostore.contract.knowledge import NewEntry, SearchMode

_BATCH = 500

Search = Callable[[str], list[str]]
Documents = Sequence[dict[str, str]]


def list_of(**fields: object) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "object", "properties": fields, "required": list(fields)}}


def read_items(path: Path) -> tuple[str, list[dict[str, Any]]]:
    """A file's name and items. Stops with the place of the first fault, before anything is embedded."""
    text = {"type": "string"}
    queries = list_of(query=text, relevant={"type": "array", "items": text})
    try:
        items = json.loads(path.read_bytes())
        jsonschema.validate(items, list_of(documents=list_of(id=text, text=text), queries=queries))
    except (OSError, ValueError) as error:
        raise SystemExit(f"{path} cannot be read as JSON: {error}") from None
    except jsonschema.ValidationError as error:
        raise SystemExit(f"{path}, at {error.json_path}: {error.message:.200}") from None
    if not any(query["relevant"] for item in items for query in item["queries"]):
        raise SystemExit(f"{path} has no query with a relevant document.")
    return path.name, items


def load_session(store: vendostore.Vendostore, documents: Documents, k: int) -> dict[str, Search]:
    session = uuid.uuid4().hex
    entries = [NewEntry(content=each["text"], metadata={"document": each["id"]}) for each in documents]
    for at in range(0, len(entries), _BATCH):
        store.knowledge.put_many(session, entries[at : at + _BATCH])

    def search_in(mode: SearchMode | None) -> Search:
        return lambda query: [
            hit.metadata["document"] for hit in store.knowledge.semantic_query(session, query, k, mode=mode)
        ]

    single: list[SearchMode] = ["vector", "keyword"] if store.knowledge.semantic_recall_capable else []
    return {mode or "default": search_in(mode) for mode in (None, *single)}


def load_toolset(store: vendostore.Vendostore, documents: Documents, k: int) -> dict[str, Search]:
    toolset = uuid.uuid4().hex
    store.tools.put(toolset, [{"name": each["id"], "description": each["text"]} for each in documents])
    return {"default": lambda query: [tool.name for tool in store.tools.search(toolset, query, k)]}


def recall(search: Search, query: dict[str, Any]) -> float:
    relevant = set(query["relevant"])
    return len(relevant.intersection(search(query["query"]))) / len(relevant)


def measure(
    store: vendostore.Vendostore,
    name: str,
    items: list[dict[str, Any]],
    load: Callable[..., dict[str, Search]],
    k: int,
) -> None:
    recalls: dict[str, list[float]] = {}
    for item in items:
        for mode, search in load(store, item["documents"], k).items():
            recalls.setdefault(mode, []).extend(recall(search, q) for q in item["queries"] if q["relevant"])
    for mode, values in recalls.items():
        print(f"{name}  {mode:8} recall@{k} {statistics.mean(values):.3f}  ({len(values):,} queries)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--entries", type=Path, nargs="+", default=[], help="searched as sessions, with k=10")
    parser.add_argument("--tools", type=Path, nargs="+", default=[], help="searched as toolsets, with k=5")
    arguments = parser.parse_args()
    if not arguments.entries + arguments.tools:
        parser.error("give at least one file")
    sessions, toolsets = list(map(read_items, arguments.entries)), list(map(read_items, arguments.tools))
    with vendostore.open(subject=f"quality-{uuid.uuid4()}") as store:
        try:
            for name, items in sessions:
                measure(store, name, items, load_session, 10)
            for name, items in toolsets:
                measure(store, name, items, load_toolset, 5)
        finally:
            store.erase()


if __name__ == "__main__":
    main()
