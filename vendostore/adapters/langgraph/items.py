"""LangGraph's items as the entries of one session.

An entry's id is a short digest of each label, a digest of the namespace, a colon and a digest of the key.
So a prefix of a namespace is a prefix of ids, and a namespace is a folder. Its content is the text to rank,
and its payload holds the key and the value.
"""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, Result, SearchItem, SearchOp

from vendostore.adapters.langgraph.item_filters import digest, narrowing, passes, tokens_of
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Forbidden, LimitExceeded, TooLarge, invalid
from vendostore.contract.knowledge import Entry, Hit, Knowledge, NewEntry
from vendostore.contract.twins import twin

Namespace = tuple[str, ...]
Each = TypeVar("Each")

_LABELS_IN_AN_ID = 16
# The identity of the items that have no tokens, so that one look-up tells whether there are any.
_UNTOKENED = "langgraph:untokened"
_GROWTH = 8


class Write(NamedTuple):
    entry: NewEntry


class Delete(NamedTuple):
    id: str


class Search(NamedTuple):
    op: SearchOp
    embedding: Sequence[float] | None = None


Step = Write | Delete | Search | GetOp | ListNamespacesOp


def entry_id(namespace: Namespace, key: str) -> str:
    return f"{_id_prefix(namespace)}-{digest(_encode(namespace))}:{digest(key)}"


def as_entry(namespace: Namespace, key: str, value: JsonObject, text: str, ttl: float | None) -> NewEntry:
    tokens = tokens_of(value)
    metadata = {
        "namespace": _encode(namespace),
        **_under(namespace, range(1, min(len(namespace), _LABELS_IN_AN_ID) + 1)),
        **({"identity_key": _UNTOKENED} if tokens is None else tokens),
    }
    payload = {"key": key, "value": value}
    return NewEntry(
        id=entry_id(namespace, key), content=text, metadata=metadata, payload=payload, ttl_seconds=ttl
    )


class Items:
    """One subject's items."""

    def __init__(self, knowledge: Knowledge, session_id: str) -> None:
        self._knowledge = knowledge
        self._session_id = session_id

    def run(self, steps: Sequence[Step]) -> list[Result]:
        """In order. Neighbouring writes go in one call."""
        results: list[Result] = []
        for are_writes, group in itertools.groupby(steps, lambda step: isinstance(step, Write)):
            neighbours = list(group)
            if are_writes:
                self._write([step.entry for step in neighbours if isinstance(step, Write)])
            results += map(self._result, neighbours)
        return results

    arun = twin(run)
    arun_searching = twin(run, "searches")
    arun_indexing = twin(run, "indexing")

    def _result(self, step: Step) -> Result:
        if isinstance(step, Delete):
            self._knowledge.delete(self._session_id, step.id)
        elif isinstance(step, GetOp):
            return self._get(step)
        elif isinstance(step, Search):
            return self._search(*step)
        elif isinstance(step, ListNamespacesOp):
            return self._namespaces(step)
        return None

    def _write(self, entries: Sequence[NewEntry]) -> None:
        # Of several writes to one key only the last counts, and it takes the last one's place.
        last = {entry["id"]: entry for entry in entries}
        distinct = [entry for entry in entries if last[entry["id"]] is entry]
        _in_parts(lambda part: self._knowledge.put_many(self._session_id, part), distinct)

    def _get(self, op: GetOp) -> Item | None:
        entry = self._knowledge.get(self._session_id, entry_id(op.namespace, op.key))
        if entry and op.refresh_ttl:
            self._refresh([entry])
        return Item(**_item_fields(entry)) if entry else None

    def _search(self, op: SearchOp, embedding: Sequence[float] | None) -> list[SearchItem]:
        if not op.limit:
            return []
        wanted, filters = op.offset + op.limit, self._filters(op)
        found: list[Entry] = []
        if op.query:
            hits = [hit for each in filters for hit in self._ranked(op, embedding, each, wanted)]
            found += _distinct(sorted(hits, key=lambda hit: -hit.score))
        if len(found) < wanted:
            # As in LangGraph's own stores, items that were not ranked fill the rest.
            listed = [entry for each in filters for entry in self._latest(op, each, wanted)]
            found = _distinct([*found, *sorted(listed, key=_written_at, reverse=True)])
        page = found[op.offset : wanted]
        if op.refresh_ttl:
            self._refresh(page)
        return [
            SearchItem(**_item_fields(entry), score=entry.score if isinstance(entry, Hit) else None)
            for entry in page
        ]

    def _filters(self, op: SearchOp) -> list[JsonObject]:
        """Between them they pass every item that matches."""
        narrow = narrowing(op.filter or {})
        if narrow and self._knowledge.has_artifact(self._session_id, _UNTOKENED):
            return [narrow, {"identity_key": _UNTOKENED}]
        return [narrow]

    def _ranked(
        self, op: SearchOp, embedding: Sequence[float] | None, filter: JsonObject, wanted: int
    ) -> list[Hit]:
        depth = min(len(op.namespace_prefix), _LABELS_IN_AN_ID)
        filter = filter | _under(op.namespace_prefix, [depth] if depth else [])

        def best(k: int) -> list[Hit]:
            try:
                return self._knowledge.semantic_query(
                    self._session_id, op.query, k, filter, embedding=embedding
                )
            except LimitExceeded as error:
                if error.details.get("limit") != "max_page_items":
                    raise
                return best(error.details["maximum"])

        return _matching(op, best, wanted)

    def _latest(self, op: SearchOp, filter: JsonObject, wanted: int) -> list[Entry]:
        prefix = _id_prefix(op.namespace_prefix)
        return _matching(
            op,
            lambda limit: self._knowledge.scan(
                self._session_id, filter, prefix=prefix, order="latest", limit=limit
            ),
            wanted,
        )

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        start = next((each.path for each in conditions if each.match_type == "prefix"), ())
        prefix = _id_prefix(tuple(itertools.takewhile(lambda label: label != "*", start)))
        folders = self._knowledge.list_folders(self._session_id, prefix=prefix)
        found = {
            namespace[: op.max_depth]
            for namespace in (_namespace(folder.metadata) for folder in folders)
            if all(_fits(namespace, condition) for condition in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _refresh(self, entries: Iterable[Entry]) -> None:
        if ids := [entry.id for entry in entries if entry.ttl_seconds is not None]:
            # A key that may only read can still read. It just keeps nothing alive.
            with contextlib.suppress(Forbidden):
                _in_parts(lambda part: self._knowledge.refresh(self._session_id, part), ids)


Found = TypeVar("Found", bound=Entry)


def _matching(op: SearchOp, first: Callable[[int], list[Found]], wanted: int) -> list[Found]:
    """Asks for more until enough of the candidates truly match, or there are no more."""
    count, prefix = wanted, op.namespace_prefix
    while True:
        candidates = first(count)
        matching = [
            entry
            for entry in candidates
            if _namespace(entry.metadata)[: len(prefix)] == prefix
            and passes(_payload(entry)["value"], op.filter or {})
        ]
        if len(matching) >= wanted or len(candidates) < count:
            return matching[:wanted]
        count *= _GROWTH


def _in_parts(send: Callable[[Sequence[Each]], object], batch: Sequence[Each]) -> None:
    """Halves a batch that is too big for one call. A refused call has written nothing."""
    try:
        send(batch)
    except LimitExceeded as error:
        of_the_batch = isinstance(error, TooLarge) or error.details.get("field") in ("entries", "ids", "body")
        if len(batch) == 1 or not of_the_batch:
            raise
        _in_parts(send, batch[: len(batch) // 2])
        _in_parts(send, batch[len(batch) // 2 :])


def _distinct(entries: Iterable[Found]) -> list[Found]:
    first: dict[str, Found] = {}
    for entry in entries:
        first.setdefault(entry.id, entry)
    return list(first.values())


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return len(namespace) >= size and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=True)
    )


def _item_fields(entry: Entry) -> dict[str, Any]:
    times = {"created_at": entry.created_at, "updated_at": _written_at(entry)}
    return {"namespace": _namespace(entry.metadata), **_payload(entry), **times}


def _written_at(entry: Entry) -> datetime:
    return entry.updated_at or entry.created_at


def _payload(entry: Entry) -> JsonObject:
    assert entry.payload is not None
    return entry.payload


def _namespace(metadata: JsonObject) -> Namespace:
    if "namespace" not in metadata:
        raise invalid("session_id", "names a session with entries that are not LangGraph's items")
    return tuple(codec.decode(metadata["namespace"]))


def _encode(namespace: Namespace) -> str:
    """JSON inside a string, because metadata cannot hold NUL or a lone surrogate as it is."""
    return codec.to_utf8(json.dumps(namespace, ensure_ascii=False, separators=(",", ":"))).decode()


def _id_prefix(namespace: Namespace) -> str:
    return "".join(digest(label)[:8] for label in namespace[:_LABELS_IN_AN_ID])


def _under(namespace: Namespace, depths: Iterable[int]) -> JsonObject:
    return {f"under.{depth}": digest(_encode(namespace[:depth]))[:16] for depth in depths}
