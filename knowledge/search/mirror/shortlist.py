"""Ruling out most rows of a big corpus from an 8-bit copy, which is a quarter as much memory to read.

The error of a rounded score has a known bound, so no row that could be among the best is ever ruled out.
"""

import numkong
import numpy as np
from numpy.typing import NDArray

from knowledge.search.mirror.growing import Growing
from knowledge.search.mirror.metadata import Mask
from knowledge.search.ranking import Evidence, Integers, Scores, rank

# Below this many numbers, scoring every row exactly is as fast.
WORTH_SHORTLISTING = 1_500_000
# For float32's own rounding, in these sums and in the exact scores.
_SLACK = 1e-3


class Shortlist:
    def __init__(self, width: int) -> None:
        self._rounded = Growing(np.int8, width)
        self._steps = Growing(np.float32)
        self._worst_error = 0.0

    @property
    def size(self) -> int:
        return self._rounded.values.nbytes + self._steps.values.nbytes

    def rows(self, vectors: Scores, entries: Integers, mask: Mask | None, query: Scores, k: int) -> Integers:
        """Of the rows in `mask`, those that can be the best passage of one of the best `k` entries."""
        if len(new := vectors[len(self._steps.values) :]):
            rounded, steps, error = _round(new)
            self._rounded.extend(rounded)
            self._steps.extend(steps)
            self._worst_error = max(self._worst_error, error)
        rounded, step, error = _round(query[np.newaxis])
        products = numkong.cdist(rounded, self._rounded.values, "dot", out_dtype="float32")
        estimates = np.asarray(products)[0] * self._steps.values * step
        rows = np.arange(len(vectors)) if mask is None else np.flatnonzero(mask)
        if mask is not None:
            entries, estimates = entries[rows], estimates[rows]
        # All vectors have length 1, so no estimate is further off than this.
        bound = self._worst_error + error * (1 + self._worst_error) + _SLACK
        kth_best = rank(Evidence(entries, estimates, None), k)[-1][1]
        shortlisted: Integers = rows[estimates >= kth_best - 2 * bound]
        return shortlisted


def _round(vectors: Scores) -> tuple[NDArray[np.int8], Scores, float]:
    """Each row in whole steps of its own, those steps, and the furthest that a row was moved."""
    steps = np.abs(vectors).max(axis=1, keepdims=True) / 127
    rounded = np.rint(vectors / steps)
    return (
        rounded.astype(np.int8),
        steps[:, 0],
        float(np.linalg.norm(rounded * steps - vectors, axis=1).max()),
    )
