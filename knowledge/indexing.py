"""Making text searchable: its passages, each with its terms and its vector."""

from collections.abc import Sequence
from typing import NamedTuple

from knowledge import passages
from knowledge.corpora import NO_VECTORS, OWN_VECTORS
from knowledge.embedders.pool import embedding_pool
from knowledge.search.terms import index_terms
from vendostore.contract.entries import CheckedEntry
from vendostore.contract.errors import invalid
from vendostore.contract.knowledge import CallOptions
from vendostore.contract.vectors import Vectors
from vendostore.core.conf import conf

_KEYWORD_PASSAGE_LENGTH = 800
# Long, because each passage repeats the caller's one vector.
_OWN_VECTOR_PASSAGE_LENGTH = 16_000


class Passage(NamedTuple):
    start: int
    stop: int
    terms: str
    vector: Vectors | None


class Index(NamedTuple):
    """`passages` has a list for each entry, which is empty if the entry is not ranked."""

    model: str
    passages: Sequence[Sequence[Passage]]


def configured_model() -> str:
    pool = embedding_pool()
    return NO_VECTORS if pool is None else pool.model


def index_entries(
    subject: str, entries: Sequence[CheckedEntry], field: str, options: CallOptions | None
) -> Index:
    advice = "Send smaller batches, or store long content with index=False."
    conf().enforce("max_embed_bytes", sum(len(entry.text.encode()) for entry in entries), field, advice)
    widths = {None if entry.vector is None else len(entry.vector) for entry in entries if entry.text}
    if len(widths) > 1:
        raise invalid(field, "must all have an embedding of the same width, or all have none")
    if widths and None not in widths:
        return Index(
            OWN_VECTORS, [_unembedded(e.text, _OWN_VECTOR_PASSAGE_LENGTH, e.vector) for e in entries]
        )
    return index_texts(subject, [entry.text for entry in entries], options)


def index_texts(subject: str, texts: Sequence[str], options: CallOptions | None) -> Index:
    """Index cleaned texts with the configured embedder, if there is one."""
    pool = embedding_pool()
    if pool is None or not any(texts):
        return Index(configured_model(), [_unembedded(text, _KEYWORD_PASSAGE_LENGTH, None) for text in texts])
    spans = pool.split(texts)
    pieces = [text[start:stop] for text, its in zip(texts, spans, strict=True) for start, stop in its]
    indexed = zip(map(index_terms, pieces), pool.embed_passages(subject, pieces, options), strict=True)
    return Index(pool.model, [[Passage(*span, *next(indexed)) for span in its] for its in spans])


def _unembedded(text: str, length: int, vector: Vectors | None) -> list[Passage]:
    return [
        Passage(start, stop, index_terms(text[start:stop]), vector)
        for start, stop in passages.split(text, length)
    ]
