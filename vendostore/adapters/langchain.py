"""LangChain and LangGraph: a `VectorStore` over a session's entries. Extra: `langchain`."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.runnables.config import run_in_executor
from langchain_core.vectorstores import VectorStore
from langchain_core.vectorstores.utils import maximal_marginal_relevance

from vendostore.contract import codec
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_distinct, check_id, encode_metadata
from vendostore.contract.filters import Filter
from vendostore.contract.knowledge import Entry, NewEntry, SearchMode
from vendostore.contract.limits import Limits
from vendostore.contract.store import Vendostore

# Upper bounds on what a request spends for one number of a vector, and for an entry's id and keys.
_NUMBER_BYTES = 26
_ENTRY_BYTES = 2_048


class VendostoreVectorStore(VectorStore):
    """Documents as the entries of `session_id`.

    With `embedding`, that model makes the vectors; without, the store's own does. Searches take `filter`,
    in vendostore's grammar, and `mode` (`hybrid` unless given). Higher scores are better.
    """

    def __init__(self, store: Vendostore, session_id: str, embedding: Embeddings | None = None) -> None:
        self._store = store
        self._session_id = check_id(session_id, "session_id")
        self._embedding = embedding

    @property
    def embeddings(self) -> Embeddings | None:
        return self._embedding

    @classmethod
    def from_texts(  # type: ignore[override]
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        store: Vendostore,
        session_id: str,
        **kwargs: Any,
    ) -> Self:
        """Add the texts to the session, and give the vector store over it."""
        vectorstore = cls(store, session_id, embedding)
        vectorstore.add_texts(texts, metadatas, **kwargs)
        return vectorstore

    def add_documents(
        self, documents: list[Document], ids: Sequence[str | None] | None = None, **kwargs: Any
    ) -> list[str]:
        """Store the documents, replacing those with known ids, and give their ids.

        More than the store takes in one call is sent in several, each of which lands whole or not at all.
        """
        if ids is None:
            ids = [document.id for document in documents]
        if len(ids) != len(documents):
            raise invalid("ids", f"must hold one id for each of the {len(documents)} documents")
        entries = [
            NewEntry(id=id, content=document.page_content, metadata=document.metadata)
            for id, document in zip(ids, documents, strict=True)
        ]
        # Before anything is embedded or written, so that a bad document costs nothing.
        sizes = [self._check(entry, f"documents[{number}]") for number, entry in enumerate(entries)]
        check_distinct([id for id in ids if id is not None], "ids")
        if self._embedding:
            # Blank text is stored but not ranked, and some models refuse it.
            ranked = [entry for entry in entries if entry["content"].strip()]
            vectors = (
                self._embedding.embed_documents([entry["content"] for entry in ranked]) if ranked else []
            )
            for entry, vector in zip(ranked, vectors, strict=True):
                entry["embedding"] = _floats(vector)
        return [
            written.id
            for batch in _batches(entries, sizes, self._limits)
            for written in self._store.knowledge.put_many(self._session_id, batch)
        ]

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        entries = (self._store.knowledge.get(self._session_id, id) for id in _checked(ids))
        return [_document(entry) for entry in entries if entry]

    def delete(self, ids: list[str] | None = None) -> bool:  # type: ignore[override]
        """Remove these documents. To remove them all, call `store.knowledge.delete_session`."""
        for id in _checked(ids):
            self._store.knowledge.delete(self._session_id, id)
        return True

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return [document for document, _ in self.similarity_search_with_score(query, k, **kwargs)]

    def similarity_search_with_score(
        self, query: str, k: int = 4, filter: Filter | None = None, *, mode: SearchMode | None = None
    ) -> list[tuple[Document, float]]:
        """The best `k` documents that pass `filter`, with the store's scores."""
        vector = self._embedding.embed_query(query) if self._embedding and mode != "keyword" else None
        return self._search(query, vector, k, filter, mode)

    def similarity_search_by_vector(  # type: ignore[override]
        self, embedding: list[float], k: int = 4, filter: Filter | None = None
    ) -> list[Document]:
        return [document for document, _ in self._search(None, embedding, k, filter, "vector")]

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        vector = self._own_model().embed_query(query)
        return self.max_marginal_relevance_search_by_vector(vector, k, fetch_k, lambda_mult, **kwargs)

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        """The store hands out no vectors, so the `fetch_k` candidates are embedded again."""
        model = self._own_model()
        candidates = self.similarity_search_by_vector(embedding, max(k, fetch_k), **kwargs)
        vectors = model.embed_documents([each.page_content for each in candidates]) if candidates else []
        return [
            candidates[at] for at in maximal_marginal_relevance(np.array(embedding), vectors, lambda_mult, k)
        ]

    def _similarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        # A threshold needs a score that means the same for every query, and only the cosine does.
        hits = self.similarity_search_with_score(query, k, mode="vector", **kwargs)
        return [(document, min(max(score, 0.0), 1.0)) for document, score in hits]

    async def _asimilarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        return await run_in_executor(None, self._similarity_search_with_relevance_scores, query, k, **kwargs)

    def _search(
        self,
        query: str | None,
        vector: list[float] | None,
        k: int,
        filter: Filter | None,
        mode: SearchMode | None,
    ) -> list[tuple[Document, float]]:
        embedding = None if vector is None else _floats(vector)
        hits = self._store.knowledge.semantic_query(
            self._session_id, query, k, filter, embedding=embedding, mode=mode
        )
        return [(_document(hit), hit.score) for hit in hits]

    def _own_model(self) -> Embeddings:
        if self._embedding is None:
            raise invalid("embedding", "must be given to the vector store for maximal marginal relevance")
        return self._embedding

    def _check(self, entry: NewEntry, field: str) -> int:
        """Refuse a bad id or metadata, and give the most bytes that the entry takes without its vector."""
        if entry["id"] is not None:
            check_id(entry["id"], f"{field}.id")
        metadata = encode_metadata(entry["metadata"], f"{field}.metadata", self._limits)
        content = codec.encode(entry["content"], f"{field}.page_content", self._limits)
        return len((metadata + content).encode()) + _ENTRY_BYTES

    @functools.cached_property
    def _limits(self) -> Limits:
        return self._store.describe().limits


def _batches(entries: list[NewEntry], sizes: list[int], limits: Limits) -> Iterator[list[NewEntry]]:
    batch: list[NewEntry] = []
    text = body = 0
    for entry, size in zip(entries, sizes, strict=True):
        own_text = len(codec.to_utf8(entry["content"]))
        own_body = size + _NUMBER_BYTES * len(entry.get("embedding") or ())
        if batch and (
            len(batch) == limits.max_batch_items
            or text + own_text > limits.max_embed_bytes
            or body + own_body > limits.max_body_bytes
        ):
            yield batch
            batch, text, body = [], 0, 0
        batch.append(entry)
        text, body = text + own_text, body + own_body
    if batch:
        yield batch


def _checked(ids: object) -> list[str]:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise invalid("ids", "must be a list of ids")
    return [check_id(id, f"ids[{number}]") for number, id in enumerate(ids)]


def _floats(vector: Sequence[float]) -> list[float]:
    """Some models give NumPy arrays or scalars, which are not JSON."""
    return [float(number) for number in vector]


def _document(entry: Entry) -> Document:
    return Document(id=entry.id, page_content=entry.content, metadata=entry.metadata)
