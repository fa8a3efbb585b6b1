"""What reading, writing and searching share: where a corpus is, and what its vectors are."""

from datetime import datetime
from typing import Literal, NamedTuple, Self

from vendostore.contract import codec
from vendostore.contract.errors import EmbeddingModelMismatch
from vendostore.contract.knowledge import Entry

# Stand in for a model's name.
OWN_VECTORS = "(the caller's own)"
NO_VECTORS = "(none)"


class Place(NamedTuple):
    subject: str
    kind: Literal["session", "toolset"]
    name: str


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
        return EmbeddingModelMismatch(
            f"The stored vectors are from the model {self.model}, {self.width} wide, but this call's "
            f"are from {given.model}, {given.width} wide. {advice}",
            model=self.model,
            width=self.width,
        )


class Stored(NamedTuple):
    """An entry whose metadata is still JSON text, so that each reader gets a copy of its own."""

    id: str
    content: str
    metadata: str
    revision: int
    created_at: datetime

    @classmethod
    def from_row(cls, id: str, content: str, metadata: str, revision: int, created_at: datetime) -> Self:
        return cls(id, codec.decode(content), metadata, revision, created_at)

    def to_entry(self) -> Entry:
        return Entry(
            id=self.id,
            content=self.content,
            metadata=codec.decode(self.metadata),
            revision=self.revision,
            created_at=self.created_at,
        )


class Found(NamedTuple):
    entry: Stored
    start: int
    stop: int
    score: float
