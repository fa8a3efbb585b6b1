"""Exact search in the database, for a corpus that the mirror cannot serve."""

import numpy as np

from knowledge import arrays
from knowledge.corpora import Found, Space, Stored, check_size_of_hits
from knowledge.reading import PAYLOADS
from knowledge.search.query import Query
from knowledge.search.ranking import Evidence, Words
from vendostore.core.conf import conf
from vendostore.core.db import load_sql, rows, texts
from vendostore.core.db.filters import filter_sql
from vendostore.core.http.payloads import payload_rows

_READ_HITS = (
    "SELECT * FROM vendostore_read_hits(%(shard)s, %(corpus)s, %(passages)s, %(entries)s, %(max_bytes)s)"
)
_PASSAGE = np.dtype([("key", ">i8"), ("entry", ">i8"), ("length", ">i4"), ("similarity", ">f4")])
_OCCURRENCE = np.dtype([("passage", ">i8"), ("term", ">i4")])


def scan(shard: int, corpus: int, space: Space, query: Query) -> list[Found] | None:
    """The hits, or None if a write changed one of them between ranking and reading."""
    condition, params = filter_sql(query.conditions, "e.metadata::jsonb")
    params.update(
        space._asdict(),
        shard=shard,
        corpus=corpus,
        vectors=arrays.vectors([query.vector]),
        terms=texts(query.terms or []),
        naming=query.naming,
    )
    scanned = rows(load_sql("knowledge", "scan_passages").format(filter=condition), params, binary=True)
    if not scanned:
        return None
    packed, packed_occurrences, named_ids, named_keys = scanned[0]
    passages = np.frombuffer(packed, _PASSAGE)
    passages = passages[np.argsort(passages["key"])]

    words = None
    if query.terms is not None:
        occurrences = np.frombuffer(packed_occurrences, _OCCURRENCE)
        places, terms = np.searchsorted(passages["key"], occurrences["passage"]), occurrences["term"]
        words = Words(passages["length"], [places[terms == at + 1] for at in range(len(query.terms))])
    similarities = None if query.vector is None else passages["similarity"].astype(np.float32)
    evidence = Evidence(passages["entry"], similarities, words)
    ranked = query.rank(evidence, zip(named_ids or [], named_keys or [], strict=True))
    scores = {int(passages["key"][place]): score for place, score in ranked}

    entries = [int(passages["entry"][place]) for place, _ in ranked]
    wanted = {
        "shard": shard,
        "corpus": corpus,
        "passages": list(scores),
        "entries": entries,
        "max_bytes": conf().max_page_bytes,
    }
    read = {key: rest for key, *rest in payload_rows(_READ_HITS, wanted, *PAYLOADS)}
    if len(read) < len(scores):
        return None
    check_size_of_hits([read[key][0] for key in scores])
    hits = []
    for key, score in scores.items():
        _, start, stop, *entry = read[key]
        hits.append(Found(Stored.from_row(*entry), start, stop, score))
    return hits
