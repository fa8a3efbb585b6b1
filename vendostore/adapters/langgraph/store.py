"""LangGraph's long-term memory, on a session's blackboard."""

import copy
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from langgraph.store.base import (
    GetOp,
    IndexConfig,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchOp,
    TTLConfig,
    ensure_embeddings,
    get_text_at_path,
)
from pydantic_core import to_jsonable_python

from vendostore.adapters.langgraph.item_filters import check_filter
from vendostore.adapters.langgraph.items import Delete, Items, Search, Step, Write, as_entry, entry_id
from vendostore.adapters.langgraph.labels import DottedStore, true_labels
from vendostore.adapters.langgraph.subjects import SubjectFrom, store_for
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import (
    MAX_TTL_SECONDS,
    check_choice,
    check_id,
    check_int,
    check_keys,
    check_number,
    check_text,
)
from vendostore.contract.knowledge import NewEntry
from vendostore.contract.store import Vendostore

_WHOLE_VALUE = "$"
# More than any session holds, and small enough to multiply.
_MANY = 2**40


class VendostoreStore(DottedStore):
    """A `BaseStore` whose items are the entries of `session_id`.

    With `subject_from`, each run uses the items of the subject that its config names: give a key of
    `configurable`, or a function of the config. `index` takes LangGraph's `fields`, and its `embed` if you
    want your own model; False ranks nothing. `ttl` is LangGraph's, in minutes.
    """

    supports_ttl = True

    def __init__(
        self,
        store: Vendostore,
        session_id: str = "langgraph-store",
        *,
        subject_from: SubjectFrom = None,
        index: IndexConfig | Literal[False] | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        self._store = store
        self._session_id = check_id(session_id, "session_id")
        self._subject_from = subject_from
        given = check_keys(index or {}, "index", IndexConfig.__annotations__, ())
        self._ranks = index is not False
        self._fields = _check_fields(given.get("fields") or [_WHOLE_VALUE], "index.fields")
        self.embeddings = ensure_embeddings(given["embed"]) if given.get("embed") else None
        check_keys(ttl or {}, "ttl", TTLConfig.__annotations__, ())
        self.ttl_config = ttl

    def as_subject(self, subject: str) -> Self:
        """One subject's items, whatever the run's config says. For use outside a graph."""
        fixed = copy.copy(self)
        fixed._store, fixed._subject_from = self._store.as_subject(subject), None
        return fixed

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        items, steps = self._items(), list(map(self._step, ops))
        if model := self.embeddings:
            if entries := _ranked(steps):
                _attach(entries, model.embed_documents([entry["content"] for entry in entries]))
            for at, op, query in _queries(steps):
                steps[at] = Search(op, _floats(model.embed_query(query)))
        return items.run(steps)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        items, steps = self._items(), list(map(self._step, ops))
        entries, queries = _ranked(steps), _queries(steps)
        if model := self.embeddings:
            if entries:
                _attach(entries, await model.aembed_documents([entry["content"] for entry in entries]))
            for at, op, query in queries:
                steps[at] = Search(op, _floats(await model.aembed_query(query)))
        run = items.arun_indexing if entries else items.arun_searching if queries else items.arun
        return await run(steps)

    def _items(self) -> Items:
        return Items(store_for(self._store, self._subject_from).knowledge, self._session_id)

    def _step(self, op: Op) -> Step:
        """Every operation of a batch is checked here, before the first one runs."""
        if isinstance(op, GetOp):
            return op._replace(namespace=true_labels(op.namespace), key=check_text(op.key, "key"))
        if isinstance(op, PutOp):
            return self._write(op)
        if isinstance(op, SearchOp):
            filter = _as_json(op.filter or {}, "filter")
            check_filter(list(filter.values()))
            query = check_text(op.query or "", "query").strip() if self._ranks else None
            prefix = true_labels(op.namespace_prefix)
            return Search(op._replace(namespace_prefix=prefix, filter=filter, query=query, **_window(op)))
        if isinstance(op, ListNamespacesOp):
            for condition in op.match_conditions or ():
                check_choice(condition.match_type, "match_type", ("prefix", "suffix"))
            conditions = [MatchCondition(kind, true_labels(path)) for kind, path in op.match_conditions or ()]
            return op._replace(match_conditions=tuple(conditions), **_window(op))
        raise invalid("ops", f"holds a {type(op).__name__}, which is not an operation of a store")

    def _write(self, op: PutOp) -> Write | Delete:
        namespace, key = true_labels(op.namespace), check_text(op.key, "key")
        if op.value is None:
            return Delete(entry_id(namespace, key))
        value = _as_json(op.value, "value")
        fields = self._fields if op.index is None else _check_fields(op.index or [], "index")
        text = "\n\n".join(_texts(value, fields)).strip() if self._ranks else ""
        seconds = None if op.ttl is None else 60 * check_number(op.ttl, "ttl")
        if seconds is not None and not 0 < seconds <= MAX_TTL_SECONDS:
            raise invalid("ttl", "must be more than 0 minutes and at most 100 years")
        return Write(as_entry(namespace, key, value, text, seconds))


def _as_json(given: object, field: str) -> JsonObject:
    """A copy in JSON's types: tuples become lists, and pydantic converts times, UUIDs and models."""
    if not isinstance(given, Mapping):
        raise invalid(field, "must be a dictionary")
    try:
        plain: JsonObject = json.loads(json.dumps(given, allow_nan=False, default=_plain))
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(field, f"cannot be stored as JSON: {error}") from None
    return plain


def _plain(value: object) -> Any:
    return dict(value) if isinstance(value, Mapping) else to_jsonable_python(value)


def _check_fields(fields: object, field: str) -> list[str]:
    if not isinstance(fields, list | tuple):
        raise invalid(field, "must be a list of paths")
    return [check_text(path, field) for path in fields]


def _window(op: SearchOp | ListNamespacesOp) -> dict[str, Any]:
    return {
        name: min(check_int(getattr(op, name), name, maximum=sys.maxsize), _MANY)
        for name in ("limit", "offset")
    }


def _texts(value: JsonObject, fields: Sequence[str]) -> Iterator[str]:
    for path in fields:
        # Lines, not JSON, whose escapes would glue words together.
        yield from ["\n".join(_lines("", value))] if path == _WHOLE_VALUE else get_text_at_path(value, path)


def _lines(name: str, field: Any) -> Iterator[str]:
    if isinstance(field, dict):
        for key, each in field.items():
            yield from _lines(key, each)
    elif isinstance(field, list):
        for each in field:
            yield from _lines(name, each)
    elif field is not None:
        yield f"{name}: {field}"


def _ranked(steps: Sequence[Step]) -> list[NewEntry]:
    return [step.entry for step in steps if isinstance(step, Write) and step.entry["content"]]


def _queries(steps: Sequence[Step]) -> list[tuple[int, SearchOp, str]]:
    searches = ((at, step.op) for at, step in enumerate(steps) if isinstance(step, Search))
    return [(at, op, op.query) for at, op in searches if op.query]


def _attach(entries: Sequence[NewEntry], vectors: Sequence[Sequence[float]]) -> None:
    for entry, vector in zip(entries, vectors, strict=True):
        entry["embedding"] = _floats(vector)


def _floats(vector: Sequence[float]) -> list[float]:
    return list(map(float, vector))
