"""Embedders for tests of what lies around the model. Server processes can import them too."""

import os
import zlib
from pathlib import Path

import numpy as np

from tests.support.waiting import wait_until
from vendostore.contract.embedders import Embedder, Embeddings


def path_of(embedder):
    return f"{__name__}.{embedder.__name__}"


class WordEmbedder(Embedder):
    """Texts are near when they share words. `before` lets a test act in the middle of a call."""

    model = "words"
    concurrency = 2
    before = staticmethod(lambda texts: None)

    def embed(self, texts):
        self.before(texts)
        vectors = np.full((len(texts), 384), 1e-3)
        for vector, text in zip(vectors, texts, strict=True):
            for word in text.split():
                vector[zlib.crc32(f"{self.model} {word}".encode()) % 384] += 1
        return Embeddings(vectors=vectors, tokens=sum(len(text.split()) for text in texts))


class OtherWordEmbedder(WordEmbedder):
    model = "other words"


class GatedEmbedder(WordEmbedder):
    """A text that holds "slow" marks the folder `GATE`, then waits until it holds a file named "open"."""

    def before(self, texts):
        if any("slow" in text for text in texts):
            gate = Path(os.environ["GATE"])
            (gate / "reached").touch()
            wait_until((gate / "open").exists, timeout=120)
