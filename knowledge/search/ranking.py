"""Scoring and ordering, for entries and tools, whether the evidence comes from the mirror or pgvector."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]
Scores = NDArray[np.floating]

# BM25's usual values for passages, which vary less in length than documents do.
_SATURATION = 0.9
_LENGTH_PENALTY = 0.4
# In hybrid search: the worth of one standard deviation of BM25, in standard deviations of similarity,
_RARITY_WEIGHT = 0.2
# the worth of holding every word of the query, in units of similarity,
_COVERAGE_WEIGHT = 0.2
# and the worth of holding its identifiers, which a model reads as it would any others like them.
_IDENTIFIER_WEIGHT = 0.6
# Keeps the slight differences among passages that all share a word from being blown up.
_LEAST_BM25_SPREAD = 0.1


@dataclass(frozen=True, slots=True)
class Words:
    """`occurrences` has an array for each query term, naming a passage once for each time it is there."""

    lengths: Integers
    occurrences: Sequence[Integers]


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of each passage that passed the filter. `entries` holds its entry's number."""

    entries: Integers
    similarities: Scores | None
    words: Words | None


def rank(
    evidence: Evidence,
    k: int,
    min_score: float | None = None,
    first: Collection[int] = (),
    identifiers: Sequence[int] = (),
) -> list[tuple[int, float]]:
    """The best passage, by position in the evidence, and the score of each of the best `k` entries.

    The entries in `first` are lifted over all others. Of two with equal scores, the older wins.
    `identifiers` gives the places of the query terms that name one thing, as an order number does.
    """
    if k == 0 or len(evidence.entries) == 0:
        return []
    scores = _score(evidence, identifiers)
    floor = -math.inf if min_score is None else min_score
    if evidence.similarities is None:
        floor = max(floor, math.ulp(0))
    if first:
        scores = scores + np.isin(evidence.entries, list(first)) * (np.ptp(scores) + 1)
    return _best_of_each_entry(evidence.entries, scores, k, floor)


def _score(evidence: Evidence, identifiers: Sequence[int]) -> Scores:
    similarities = evidence.similarities
    if evidence.words is None:
        assert similarities is not None
        # Rounding can take a cosine just past 1.
        return np.minimum(similarities, 1)
    bm25, full_match = _bm25(evidence.words)
    if similarities is None:
        return bm25
    if full_match == 0:
        return similarities
    # Fusing z-scores, but in units of similarity, so that a score means the same from query to query.
    rarity = (bm25 - bm25.min()) * (similarities.std() / max(bm25.std(), _LEAST_BM25_SPREAD))
    # Z-scores say little among a handful of passages; there the share of the query that matched decides.
    coverage = bm25 / full_match
    fused: Scores = similarities + _RARITY_WEIGHT * rarity + _COVERAGE_WEIGHT * coverage
    for at in identifiers:
        fused[evidence.words.occurrences[at]] += _IDENTIFIER_WEIGHT / len(identifiers)
    return fused


def _bm25(words: Words) -> tuple[Scores, float]:
    """Each passage's score, and the score of an average passage that holds each term once."""
    count = len(words.lengths)
    scores = np.zeros(count)
    average_length = max(float(words.lengths.mean()), 1.0)
    full_match = 0.0
    for occurrences in words.occurrences:
        passages, repeats = np.unique(occurrences, return_counts=True)
        weight = math.log(1 + (count - len(passages) + 0.5) / (len(passages) + 0.5))
        length = 1 - _LENGTH_PENALTY + _LENGTH_PENALTY / average_length * words.lengths[passages]
        scores[passages] += weight * (_SATURATION + 1) * repeats / (repeats + _SATURATION * length)
        full_match += weight
    return scores, full_match


def _best_of_each_entry(entries: Integers, scores: Scores, k: int, floor: float) -> list[tuple[int, float]]:
    # Only the top passages are sorted. If a few long entries own them all, the net is cast wider.
    wanted = k
    while True:
        lowest = float(np.partition(scores, -wanted)[-wanted]) if wanted < len(scores) else -math.inf
        top = np.flatnonzero(scores >= np.float64(max(lowest, floor)))
        top = top[np.lexsort((entries[top], -scores[top]))]
        best: dict[int, tuple[int, float]] = {}
        for entry, passage, score in zip(
            entries[top].tolist(), top.tolist(), scores[top].tolist(), strict=True
        ):
            best.setdefault(entry, (passage, score))
            if len(best) == k:
                break
        if len(best) == k or lowest <= floor:
            return list(best.values())
        wanted *= 8
