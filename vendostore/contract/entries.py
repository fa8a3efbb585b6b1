"""The checks that every knowledge backend makes on entries and searches."""

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args, get_type_hints

from vendostore.contract import codec, fields
from vendostore.contract.errors import invalid
from vendostore.contract.filters import Condition, parse_filter
from vendostore.contract.knowledge import EntryMetadata, NewEntry, SearchMode
from vendostore.contract.limits import Limits
from vendostore.contract.vectors import Vectors, unit_vector

ALL_KEYS = tuple(NewEntry.__annotations__)
# A backend that keeps no payloads and no lifetimes must refuse them, not drop them.
_BASIC_KEYS = tuple(key for key in ALL_KEYS if key not in ("payload", "ttl_seconds"))
_METADATA_TYPES = {key: get_args(hint) or (hint,) for key, hint in get_type_hints(EntryMetadata).items()}
_TYPE_NAMES = {str: "a string", int: "an integer"}
_MAX_QUERY_LENGTH = 10_000


@dataclass(frozen=True, slots=True)
class CheckedEntry:
    """`content`, `metadata` and `payload` are JSON text. `text` is a cleaned copy to rank, if any."""

    id: str
    content: str
    metadata: str
    identity_key: str | None
    index: bool
    text: str
    vector: Vectors | None
    payload: str | None = None
    ttl_seconds: float | None = None


@dataclass(frozen=True, slots=True)
class CheckedSearch:
    """`text` is a cleaned copy of the query's start, or empty if there is none."""

    text: str
    vector: Vectors | None
    k: int
    conditions: list[Condition]
    mode: str | None
    min_score: float | None


def check_entries(
    entries: object, limits: Limits, seed: str | None = None, keys: Sequence[str] = _BASIC_KEYS
) -> list[CheckedEntry]:
    """Missing ids are minted from `seed`, if given, so that every try of one request is told the same."""
    batch = fields.check_batch(entries, "entries", limits)
    checked = [check_entry(entry, f"entries[{at}]", limits, seed, keys) for at, entry in enumerate(batch)]
    fields.check_distinct([entry.id for entry in checked], "entries")
    return checked


def check_entry(
    entry: object, field: str, limits: Limits, seed: str | None = None, keys: Sequence[str] = ALL_KEYS
) -> CheckedEntry:
    given = fields.check_keys(entry, field, keys, ("content",))
    prefix = f"{field}." if field else ""
    entry_id, metadata, embedding = given.get("id"), given.get("metadata"), given.get("embedding")
    content = codec.encode(
        fields.check_text(given["content"], prefix + "content"), prefix + "content", limits
    )
    metadata_json = fields.encode_metadata(metadata, prefix + "metadata", limits)
    for key, value in (metadata or {}).items():
        _check_metadata_type(key, value, prefix)
    index = fields.check_bool(given.get("index", True), prefix + "index")
    vector = None if embedding is None else unit_vector(embedding, prefix + "embedding", limits)
    payload, ttl = given.get("payload"), given.get("ttl_seconds")
    if payload is not None:
        payload = codec.encode(fields.check_object(payload, prefix + "payload"), prefix + "payload", limits)
    # Passages are offsets into the content as it is read back. NUL and surrogates are escapes in its JSON.
    text = fields.storable(codec.decode(content)) if "\\u" in content else given["content"]
    return CheckedEntry(
        id=_mint_id(seed, field) if entry_id is None else fields.check_id(entry_id, prefix + "id"),
        content=content,
        metadata=metadata_json,
        identity_key=(metadata or {}).get("identity_key"),
        index=index,
        text=text if index and not text.isspace() else "",
        vector=vector,
        payload=payload,
        ttl_seconds=None if ttl is None else fields.check_ttl(ttl),
    )


def check_search(
    query: object,
    k: object,
    filter: object,
    embedding: object,
    mode: object,
    min_score: object,
    limits: Limits,
) -> CheckedSearch:
    if mode is not None:
        mode = fields.check_choice(mode, "mode", get_args(SearchMode))
    text = "" if query is None else fields.check_text(query, "query").strip()[:_MAX_QUERY_LENGTH]
    if not text and (embedding is None or mode in ("keyword", "hybrid")):
        raise invalid("query", "must hold some text, except in a vector search with an embedding")
    return CheckedSearch(
        text=fields.storable(text),
        vector=None if embedding is None else unit_vector(embedding, "embedding", limits),
        k=fields.check_page_size(fields.check_int(k, "k"), "k", limits, minimum=0),
        conditions=parse_filter(filter, limits),
        mode=mode,
        min_score=None if min_score is None else fields.check_number(min_score, "min_score"),
    )


def _mint_id(seed: str | None, field: str) -> str:
    if seed is None:
        return str(uuid.uuid4())
    return str(uuid.UUID(bytes=hashlib.sha256(f"{seed}{field}".encode()).digest()[:16], version=4))


def _check_metadata_type(key: str, value: object, prefix: str) -> None:
    types = _METADATA_TYPES.get(key)
    if types and value is not None and (isinstance(value, bool) or not isinstance(value, types)):
        raise invalid(
            f"{prefix}metadata.{key}", "must be " + " or ".join(_TYPE_NAMES[each] for each in types)
        )
