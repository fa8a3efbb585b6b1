"""Sending entries and their passages to the database, in one statement."""

import hashlib
import sys
from collections.abc import Sequence
from typing import Any

from knowledge import arrays
from knowledge.corpora import OWN_VECTORS, Place, Space
from knowledge.indexing import Index
from vendostore.contract.entries import CheckedEntry
from vendostore.core.db import rows, texts

_PASSAGES = """%(model)s, %(width)s, %(owners)b, %(positions)b, %(starts)b, %(stops)b, %(sizes)b,
    %(term_counts)b, %(terms)b, %(vectors)b"""
_WRITE = f"""SELECT * FROM vendostore_write_entries(
    %(shard)s, %(subject)s, %(name)s, %(corpus)s, %(request)s, %(seed)s, %(own_model)s,
    %(ids)b, %(contents)b, %(metadata)b, %(digests)b, %(indexed)b, %(payloads)b, %(ttls)b,
    {_PASSAGES})"""
_REPLACE = f"""SELECT vendostore_replace_passages(
    %(shard)s, %(corpus)s, %(entry_keys)s::bigint[], %(entry_keys)s::bigint[], {_PASSAGES})"""

# What a mirror spends on Python objects, beside the text and the vectors.
_BYTES_AN_ENTRY = 500
_BYTES_A_PASSAGE = 200


def identity_digest(identity_key: str) -> str:
    return hashlib.sha256(identity_key.encode("utf-8", "surrogatepass")).hexdigest()


def replace_passages(
    shard: int, corpus: int, entry_keys: Sequence[int], entry_sizes: Sequence[int], index: Index
) -> None:
    target = {"shard": shard, "corpus": corpus, "entry_keys": list(entry_keys)}
    rows(_REPLACE, {**target, **_passage_params(entry_sizes, index)})


def entry_size(text: str, metadata: str, payload: str | None) -> int:
    return (
        sum(sys.getsizeof(each) for each in (text, metadata, payload) if each is not None) + _BYTES_AN_ENTRY
    )


def write_entries(
    place: Place,
    entries: Sequence[CheckedEntry],
    index: Index,
    *,
    corpus: int | None = None,
    request_key: str | None = None,
    seed: str | None = None,
) -> tuple[str, list[int]]:
    """Write a batch that is not empty, to the session's corpus unless given another.

    Returns the `seed` of the request's first try, and the revisions.
    """
    keys = [entry.identity_key for entry in entries]
    params = {
        **place.params(),
        "corpus": corpus,
        "request": request_key,
        "seed": seed,
        "own_model": OWN_VECTORS,
        **_passage_params([entry_size(e.text, e.metadata, e.payload) for e in entries], index),
        "ids": texts([entry.id for entry in entries]),
        "contents": texts([entry.content for entry in entries]),
        "metadata": texts([entry.metadata for entry in entries]),
        "digests": texts([None if key is None else identity_digest(key) for key in keys]),
        "indexed": arrays.integers([entry.index for entry in entries]),
        "payloads": texts([entry.payload for entry in entries]),
        "ttls": texts([None if e.ttl_seconds is None else str(float(e.ttl_seconds)) for e in entries]),
    }
    first_seed, revisions, *stored = rows(_WRITE, params, binary=True)[0]
    if revisions is None:
        raise Space(*stored).mismatch(Space(index.model, params["width"]))
    return first_seed, list(revisions)


def _passage_params(entry_sizes: Sequence[int], index: Index) -> dict[str, Any]:
    owners, positions, sizes = [], [], []
    passages = [passage for its in index.passages for passage in its]
    width = 0 if not passages or passages[0].vector is None else len(passages[0].vector)
    for owner, (its, size) in enumerate(zip(index.passages, entry_sizes, strict=True), 1):
        for position, passage in enumerate(its):
            owners.append(owner)
            positions.append(position)
            # Four bytes a number and room to grow; the terms, and a posting for each.
            sizes.append(5 * width + 2 * len(passage.terms) + _BYTES_A_PASSAGE + (0 if position else size))
    return {
        "model": index.model,
        "width": width,
        "owners": arrays.integers(owners),
        "positions": arrays.integers(positions),
        "starts": arrays.integers([passage.start for passage in passages]),
        "stops": arrays.integers([passage.stop for passage in passages]),
        "sizes": arrays.integers(sizes),
        "term_counts": arrays.integers([each.terms.count(" ") + bool(each.terms) for each in passages]),
        "terms": texts([passage.terms for passage in passages]),
        "vectors": arrays.vectors([passage.vector for passage in passages]),
    }
