"""What reading, writing and searching share: where a corpus is, and what its vectors are."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any, Literal, NamedTuple, Self

from vendostore.contract import codec
from vendostore.contract.errors import EmbeddingModelMismatch
from vendostore.contract.knowledge import Entry
from vendostore.core.conf import conf
from vendostore.core.db import owner

# Stand in for a model's name.
OWN_VECTORS = "(the caller's own)"
NO_VECTORS = "(none)"


class Place(NamedTuple):
    subject: str
    kind: Literal["session", "toolset"]
    name: str

    def params(self) -> dict[str, Any]:
        return {**owner(self.subject), "kind": self.kind, "name": self.name}


class Space(NamedTuple):
    """Vectors can be compared only within one space."""

    model: str
    width: int

    def mismatch(self, given: "Space") -> EmbeddingModelMismatch:
        advice = "Run `vendostore reembed` to move them to the configured model."
        if self.model == OWN_VECTORS:
            advice = (
                "Pass an embedding of that width, or run `vendostore reembed --own-vectors` to replace them "
                "with the configured model's."
            )
        elif given.model == OWN_VECTORS:
            advice = "Leave out the embedding, or keep your own vectors in a session of their own."
        elif given.model == NO_VECTORS:
            advice = 'EMBEDDER is "none": configure that model, or write to a new session.'
        return EmbeddingModelMismatch(
            f"The stored vectors are from the model {self.model}, {self.width} wide, but this call's "
            f"are from {given.model}, {given.width} wide. {advice}",
            model=self.model,
            width=self.width,
        )


class Stored(NamedTuple):
    """An entry whose metadata and payload are still JSON text, so that each reader gets a copy of its own."""

    id: str
    content: str
    metadata: str
    revision: int
    created_at: datetime
    updated_at: datetime
    ttl_seconds: float | None
    payload: str | None
    # Bytes of content, metadata and payload, as the database holds them.
    size: int

    @classmethod
    def from_row(cls, id: str, content: str, metadata: str, *rest: Any) -> Self:
        """`rest` is the other fields in order, up to the payload."""
        size = len(content.encode()) + len(metadata.encode()) + len((rest[-1] or "").encode())
        return cls._make((id, codec.decode(content), metadata, *rest, size))

    def to_entry(self) -> Entry:
        return Entry(
            id=self.id,
            content=self.content,
            metadata=codec.decode(self.metadata),
            revision=self.revision,
            created_at=self.created_at,
            updated_at=self.updated_at,
            ttl_seconds=self.ttl_seconds,
            payload=None if self.payload is None else codec.decode(self.payload),
        )


class Found(NamedTuple):
    entry: Stored
    start: int
    stop: int
    score: float


def check_size_of_hits(sizes: Sequence[int]) -> None:
    """Refuse hits that overfill a page. Giving fewer than `k` would read as there being no more."""
    if len(sizes) > 1 and (total := sum(sizes)) > conf().max_page_bytes:
        fitting = max(1, bisect_right(list(accumulate(sizes)), conf().max_page_bytes))
        conf().enforce("max_page_bytes", total, "k", f"These hits are large: ask for at most {fitting:,}.")
