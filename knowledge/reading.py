"""Reading entries by id, by identity and in write order."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from knowledge.arrays import read_vectors
from knowledge.corpora import OWN_VECTORS, Place, Stored
from knowledge.writing import identity_digest
from vendostore.contract import codec
from vendostore.contract.fields import MAX_INTEGER, check_page_size, check_text
from vendostore.contract.filters import parse_filter
from vendostore.contract.knowledge import Artifact, Entry
from vendostore.contract.values import Page
from vendostore.contract.vectors import Vectors
from vendostore.core.conf import conf
from vendostore.core.db import load_sql, rows
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.db.filters import filter_sql
from vendostore.core.http.payloads import payload_rows

WHOLE = "public_id, content, metadata, revision, created_at"

_FIND = "vendostore_find_entry(%(shard)s, %(subject)s, %(kind)s, %(name)s, %(id)s, %(digest)s)"
_OWN_VECTOR = "SELECT * FROM vendostore_find_own_vector(%(shard)s, %(subject)s, %(name)s, %(id)s, %(model)s)"
_ARTIFACTS = """SELECT * FROM vendostore_list_artifacts(
    %(shard)s, %(subject)s, %(name)s, %(after)s, %(limit)s, %(max_bytes)s)"""

# A page's `limit` and `cursor`, as they were given. None means everything at once.
Paging = tuple[object, object] | None


class OwnVector(NamedTuple):
    revision: int
    content: str
    vector: Vectors


def own_vector(place: Place, entry_id: str) -> OwnVector | None:
    """The vector that the caller gave an entry, if they did, with the JSON text that it was given for."""
    found = rows(_OWN_VECTOR, {**place.params(), "id": entry_id, "model": OWN_VECTORS}, binary=True)
    return OwnVector(found[0][0], found[0][1], read_vectors([found[0][2]])[0]) if found else None


def by_id(place: Place, entry_id: str, columns: str) -> tuple[Any, ...] | None:
    return _find(place, columns, id=entry_id, digest=None)


def by_identity(place: Place, identity_key: object, columns: str) -> tuple[Any, ...] | None:
    return _find(place, columns, id=None, digest=identity_digest(check_text(identity_key, "identity_key")))


def as_entry(row: tuple[Any, ...] | None) -> Entry | None:
    return None if row is None else Stored.from_row(*row).to_entry()


def list_entries(place: Place, filter: object, paging: Paging) -> Page[Entry]:
    condition, params = filter_sql(parse_filter(filter, conf()), "e.metadata::jsonb")
    sql = load_sql("knowledge", "list_entries").format(condition=condition)
    page = _list("entries", sql, {**params, **place.params()}, paging)
    return Page(items=[Stored.from_row(*row).to_entry() for row in page.items], next_cursor=page.next_cursor)


def list_artifacts(place: Place, paging: Paging) -> Page[Artifact]:
    page = _list("artifacts", _ARTIFACTS, place.params(), paging)
    items = []
    for _, _, text, _, created_at in page.items:
        metadata = codec.decode(text)
        items.append(
            Artifact(
                identity_key=metadata["identity_key"],
                tool_name=metadata.get("tool_name"),
                created_at=created_at,
            )
        )
    return Page(items=items, next_cursor=page.next_cursor)


def _find(place: Place, columns: str, **key: str | None) -> tuple[Any, ...] | None:
    sql, params = f"SELECT {columns} FROM {_FIND}", {**place.params(), **key}
    payloads = [column for column in ("content", "metadata") if column in columns]
    found = payload_rows(sql, params, *payloads) if payloads else rows(sql, params, binary=True)
    return found[0] if found else None


def _list(listing: str, sql: str, params: Mapping[str, Any], paging: Paging) -> Page[tuple[Any, ...]]:
    size, max_bytes, after = MAX_INTEGER, MAX_INTEGER, 0
    if paging:
        size, max_bytes = check_page_size(paging[0], "limit", conf()), conf().max_page_bytes
        after = read_cursor(listing, paging[1]) or 0
    window = {"after": after, "limit": size + 1, "max_bytes": max_bytes}
    found = payload_rows(sql, {**params, **window}, "content", "metadata")
    kept = [row for row in found[:size] if row[2] is not None]
    next_cursor = make_cursor(listing, kept[-1][0]) if len(kept) < len(found) else None
    return Page(items=[row[1:] for row in kept], next_cursor=next_cursor)
