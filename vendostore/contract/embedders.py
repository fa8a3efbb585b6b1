"""What turns text into vectors. Subclass `Embedder` and name the class in the `EMBEDDER` setting."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True, kw_only=True, slots=True)
class Embeddings:
    """One vector for each text, in order, and the tokens that they cost."""

    vectors: "ArrayLike"
    tokens: int


class Embedder(ABC):
    """An embedding model. It is called from several threads at once."""

    model: str
    """Recorded with the vectors. Two embedders with the same name must give comparable ones."""
    passage_length: int = 800
    """The most characters in a passage."""
    batch_size: int = 8
    """The most texts in one call of `embed`."""
    concurrency: int = 8
    """How many calls of `embed` are worth running at once, unless `EMBEDDING_THREADS` says."""

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> Embeddings:
        """Embed passages. Any exception fails the caller's whole call as `Unavailable`."""

    def embed_query(self, text: str) -> Embeddings:
        """Override this for a model that wants queries marked, as with a prefix."""
        return self.embed([text])

    def fits(self, text: str) -> bool:
        """Whether the model reads all of `text`. A passage that does not fit is cut smaller."""
        return True
