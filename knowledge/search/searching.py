"""One search, for entries and tools alike: choosing the mode, then the mirror or pgvector."""

from knowledge.corpora import NO_VECTORS, OWN_VECTORS, Found, Place, Space
from knowledge.embedders.pool import embedding_pool
from knowledge.search.in_database import scan
from knowledge.search.mirror.cache import Current, mirror
from knowledge.search.query import Query
from knowledge.search.terms import query_terms
from vendostore.contract.entries import CheckedSearch
from vendostore.contract.errors import Unavailable, invalid
from vendostore.contract.knowledge import CallOptions
from vendostore.contract.vectors import Vectors
from vendostore.core.db import shard_of
from vendostore.core.http.lanes import LARGE_BYTES, make_room

_ATTEMPTS = 10


def search(place: Place, request: CheckedSearch, options: CallOptions | None) -> list[Found]:
    if request.k == 0:
        return []
    model, vector = _query_vector(place.subject, request, options)
    query = Query(
        vector=vector,
        terms=query_terms(request.text) if request.text and request.mode != "vector" else None,
        conditions=request.conditions,
        k=request.k,
        min_score=request.min_score,
        naming=request.text if place.kind == "toolset" else "",
    )

    def in_mirror(corpus: Current | None) -> list[Found] | Current:
        """The hits, or the corpus if only the database can search it."""
        if corpus is None:
            return []
        return (
            corpus.replica.search(_fit(query, model, corpus.space, request.mode))
            if corpus.replica
            else corpus
        )

    for _ in range(_ATTEMPTS):
        corpus = mirror().use(place, in_mirror)
        if isinstance(corpus, list):
            if sum(hit.entry.size for hit in corpus) > LARGE_BYTES:
                make_room()
            return corpus
        fitted = _fit(query, model, corpus.space, request.mode)
        if (found := scan(shard_of(place.subject), corpus.key, corpus.space, fitted)) is not None:
            return found
    raise Unavailable("The best hits kept changing during the search. Try again.")


def warm(place: Place) -> None:
    if pool := embedding_pool():
        pool.split(["Loads the model, and embeds nothing."])
    mirror().use(place, _post)


def _post(corpus: Current | None) -> None:
    if corpus and corpus.replica:
        corpus.replica.post()


def _query_vector(
    subject: str, request: CheckedSearch, options: CallOptions | None
) -> tuple[str, Vectors | None]:
    if request.mode == "keyword":
        return NO_VECTORS, None
    if request.vector is not None:
        return OWN_VECTORS, request.vector
    if pool := embedding_pool():
        return pool.model, pool.embed_query(subject, request.text, options)
    if request.mode == "vector":
        raise invalid("embedding", "is required for a vector search, because there is no embedder")
    return NO_VECTORS, None


def _fit(query: Query, model: str, stored: Space, mode: str | None) -> Query:
    if query.vector is None:
        return query
    if stored.model == NO_VECTORS and mode is None and model != OWN_VECTORS:
        return query._replace(vector=None)
    # A caller's own query vector has no model to check, so only its width is.
    if stored.width != len(query.vector) or model not in (stored.model, OWN_VECTORS):
        raise stored.mismatch(Space(model, len(query.vector)))
    return query
