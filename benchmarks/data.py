"""Seeded inputs, the same in every process."""

import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

WIDTH = 384
_VOCABULARY = """
order refund invoice parcel customer warehouse courier payment account address delay damage return label
receipt discount voucher supplier contract renewal meeting budget report summary forecast quarter region
manager engineer server outage backup restore ticket priority urgent weekly monthly annual late early
missing broken new the a of to in for with from after before was is has will should sent asked found paid
booked checked closed
"""
_WORDS = _VOCABULARY.split()


def texts(count: int, words: int, seed: int = 0) -> list[str]:
    choose = random.Random(seed).choices
    return [" ".join(choose(_WORDS, k=words)) for _ in range(count)]


def messages(count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Chat messages of about 940 bytes of JSON."""
    return [
        {"role": ("user", "assistant")[number % 2], "content": text[:908]}
        for number, text in enumerate(texts(count, 180, seed))
    ]


def vectors(count: int, seed: int) -> NDArray[np.float32]:
    """Unit vectors in 50 clusters, as a model's are."""
    centres = np.random.default_rng(0).normal(size=(50, WIDTH))
    generator = np.random.default_rng(seed + 1)
    points = centres[generator.integers(50, size=count)] + generator.normal(size=(count, WIDTH))
    unit: NDArray[np.float32] = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    return unit
