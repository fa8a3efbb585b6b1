"""Reading entries by id, by identity, in write order and by folder."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from knowledge.arrays import read_vectors
from knowledge.corpora import OWN_VECTORS, Place, Stored
from knowledge.writing import identity_digest
from vendostore.contract import codec
from vendostore.contract.fields import MAX_INTEGER, check_choice, check_page_size, check_text
from vendostore.contract.filters import Condition, parse_filter
from vendostore.contract.knowledge import Artifact, Entry, Folder, ScanOrder, check_prefix
from vendostore.contract.values import Page
from vendostore.contract.vectors import Vectors
from vendostore.core.conf import conf
from vendostore.core.db import load_sql, rows
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.db.filters import filter_sql
from vendostore.core.http.payloads import payload_rows

WHOLE = "public_id, content, metadata, revision, created_at, updated_at, ttl_seconds, payload"
PAYLOADS = ("content", "metadata", "payload")

_FIND = "vendostore_find_entry(%(shard)s, %(subject)s, %(kind)s, %(name)s, %(id)s, %(digest)s)"
_OWN_VECTOR = "SELECT * FROM vendostore_find_own_vector(%(shard)s, %(subject)s, %(name)s, %(id)s, %(model)s)"
_ARTIFACTS = """SELECT * FROM vendostore_list_artifacts(
    %(shard)s, %(subject)s, %(name)s, %(after)s, %(limit)s, %(max_bytes)s)"""
_FOLDERS = """SELECT * FROM vendostore_list_folders(
    %(shard)s, %(subject)s, %(name)s, %(prefix)s, %(after)s, %(limit)s, %(max_bytes)s)"""
# For each order: the column, its direction, the comparison for "comes after", and where to start.
_ORDERS = {"oldest": ("position", "ASC", ">", 0), "latest": ("version", "DESC", "<", MAX_INTEGER)}

# A page's `limit` and `cursor`, as they were given; or how many to read at once, with None for all.
Paging = tuple[object, object] | int | None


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


def list_entries(place: Place, filter: object, prefix: object, order: object, paging: Paging) -> Page[Entry]:
    column, direction, after, start = _ORDERS[check_choice(order, "order", get_args(ScanOrder))]
    conditions = parse_filter(filter, conf())
    condition, params = filter_sql(conditions, "e.metadata::jsonb")
    if check_prefix(prefix):
        condition, params["prefix"] = f"e.public_id ^@ %(prefix)s AND {condition}", prefix
    if needles := _needles(conditions):
        params |= needles
        condition = " AND ".join([*(f"strpos(e.metadata, %({name})s) > 0" for name in needles), condition])
    sql = load_sql("knowledge", "list_entries").format(
        condition=condition, column=column, direction=direction, after=after
    )
    listing = "entries" if order == "oldest" else f"entries.{order}"
    page = _list(listing, sql, {**params, **place.params()}, paging, start, PAYLOADS)
    return Page(items=[Stored.from_row(*row).to_entry() for row in page.items], next_cursor=page.next_cursor)


def list_artifacts(place: Place, paging: Paging) -> Page[Artifact]:
    page = _list("artifacts", _ARTIFACTS, place.params(), paging)
    items = []
    for text, created_at in page.items:
        metadata = codec.decode(text)
        items.append(
            Artifact(
                identity_key=metadata["identity_key"],
                tool_name=metadata.get("tool_name"),
                created_at=created_at,
            )
        )
    return Page(items=items, next_cursor=page.next_cursor)


def list_folders(place: Place, prefix: object, paging: Paging) -> Page[Folder]:
    page = _list("folders", _FOLDERS, {**place.params(), "prefix": check_prefix(prefix)}, paging, "")
    items = [Folder(name=name, metadata=codec.decode(text)) for text, name in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


def _needles(conditions: Sequence[Condition]) -> dict[str, str]:
    """Text that the metadata of every match holds. Looking for it costs far less than parsing each row."""
    return {
        f"needle_{number}": codec.encode({key: operand[0]}, "filter", conf())[1:-1]
        for number, (key, operator, operand) in enumerate(conditions)
        if operator == "$in" and len(operand) == 1 and isinstance(operand[0], str)
    }


def _find(place: Place, columns: str, **key: str | None) -> tuple[Any, ...] | None:
    sql, params = f"SELECT {columns} FROM {_FIND}", {**place.params(), **key}
    payloads = [column for column in PAYLOADS if column in columns]
    found = payload_rows(sql, params, *payloads) if payloads else rows(sql, params, binary=True)
    return found[0] if found else None


def _list(
    listing: str,
    sql: str,
    params: Mapping[str, Any],
    paging: Paging,
    after: object = 0,
    payloads: Sequence[str] = ("metadata",),
) -> Page[tuple[Any, ...]]:
    """A row starts with its place in the list. Its next column is NULL if it is past the page's bytes."""
    size, max_bytes = paging if isinstance(paging, int) else MAX_INTEGER, MAX_INTEGER
    if isinstance(paging, tuple):
        size, max_bytes = check_page_size(paging[0], "limit", conf()), conf().max_page_bytes
        after = read_cursor(listing, paging[1]) or after
    window = {"after": after, "limit": size + isinstance(paging, tuple), "max_bytes": max_bytes}
    found = payload_rows(sql, {**params, **window}, *payloads)
    kept = [row for row in found[:size] if row[1] is not None]
    next_cursor = make_cursor(listing, kept[-1][0]) if len(kept) < len(found) else None
    return Page(items=[row[1:] for row in kept], next_cursor=next_cursor)
