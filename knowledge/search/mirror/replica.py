"""One corpus in memory: a row for each passage. Rows are only added; an edit or a delete marks them dead."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from knowledge.arrays import read_vectors
from knowledge.corpora import Found, Stored, check_size_of_hits
from knowledge.search.mirror.growing import Growing
from knowledge.search.mirror.metadata import Columns, Mask
from knowledge.search.mirror.products import dot_products
from knowledge.search.mirror.shortlist import WORTH_SHORTLISTING, Shortlist
from knowledge.search.query import Query
from knowledge.search.ranking import Evidence, Integers, Scores, Words

_BYTES_A_TERM = 200


class Replica:
    def __init__(self, epoch: str, width: int) -> None:
        self.epoch = epoch
        self.version = -1
        # Of all rows, the dead included, in the units of the corpus's own size.
        self.row_size = 0
        # Keys to skip in the next search. They are not marked dead: a refresh may have been under way.
        self.expired: bytes | None = None
        self._width = width
        self._vectors = Growing(np.float32, width)
        self._entry_keys = Growing(np.int64)
        self._lengths = Growing(np.int32)
        self._alive = Growing(bool)
        self._has_dead = False
        self._owners: list[Stored] = []
        self._spans: list[tuple[int, int]] = []
        self._rows_of: dict[int, list[int]] = {}
        self._columns = Columns()
        self._shortlist = Shortlist(width)
        # Postings are built by the first keyword search that needs them.
        self._postings: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._unposted: list[str] = []

    @property
    def size(self) -> int:
        built = self._columns.size + self._shortlist.size + _BYTES_A_TERM * len(self._postings)
        return self.row_size + built

    def apply(self, version: int, all_keys: bytes | None, changes: Sequence[tuple[Any, ...]]) -> None:
        """Catch up, from the rows of `vendostore_read_changes`."""
        outdated = {row[0] for row in changes}
        if all_keys is not None:
            keys = self._entry_keys.values
            outdated.update(
                keys[self._alive.values & ~np.isin(keys, np.frombuffer(all_keys, ">i8"))].tolist()
            )
        if dead := [row for key in outdated for row in self._rows_of.pop(key, ())]:
            self._alive.values[dead] = False
            self._has_dead = True
        if passages := [row for row in changes if row[1] is not None]:
            self._add(passages)
        self.version = version

    def search(self, query: Query) -> list[Found]:
        mask = self._alive.values if self._has_dead else None
        if self.expired:
            live = ~np.isin(self._entry_keys.values, np.frombuffer(self.expired, ">i8"))
            mask = live if mask is None else mask & live
        for passing in self._columns.passing(query.conditions, self._owners):
            mask = passing if mask is None else mask & passing
        rows = self._candidates(query, mask)
        evidence = Evidence(
            self._entry_keys.values if rows is None else self._entry_keys.values[rows],
            None if query.vector is None else self._similarities(query.vector, rows),
            None if query.terms is None else self._words(query.terms, mask),
        )
        ids = ((self._owners[its[0]].id, key) for key, its in self._rows_of.items())
        found = []
        for place, score in query.rank(evidence, ids):
            row = place if rows is None else rows[place]
            found.append(Found(self._owners[row], *self._spans[row], score))
        check_size_of_hits([hit.entry.size for hit in found])
        return found

    def post(self) -> None:
        postings = self._postings
        for row, terms in enumerate(self._unposted, len(self._owners) - len(self._unposted)):
            for term in terms.split():
                postings[term].append(row)
        self._unposted = []

    def _add(self, passages: Sequence[tuple[Any, ...]]) -> None:
        keys, sizes, vectors, _, _, _, _, _, starts, stops, lengths, terms, *_ = zip(*passages, strict=True)
        entries = {row[0]: Stored.from_row(*row[12:-1]) for row in passages if row[13] is not None}
        for row, key in enumerate(keys, len(self._owners)):
            self._rows_of.setdefault(key, []).append(row)
        if self._width:
            self._vectors.extend(read_vectors(vectors))
        self._entry_keys.extend(keys)
        self._lengths.extend(lengths)
        self._alive.extend([True] * len(keys))
        self._owners += map(entries.__getitem__, keys)
        self._spans += zip(starts, stops, strict=True)
        self._unposted += terms
        self.row_size += sum(sizes)

    def _candidates(self, query: Query, mask: Mask | None) -> Integers | None:
        """The rows to score; None for all. A hybrid score depends on every row, so only vectors shortlist."""
        vectors = self._vectors.values
        count = len(vectors) if mask is None else np.count_nonzero(mask)
        plain = query.terms is None and not query.naming
        if plain and query.vector is not None and count * self._width >= WORTH_SHORTLISTING:
            return self._shortlist.rows(vectors, self._entry_keys.values, mask, query.vector, query.k)
        return None if mask is None else np.flatnonzero(mask)

    def _similarities(self, vector: Scores, rows: Integers | None) -> Scores:
        vectors: Scores = self._vectors.values
        if rows is None:
            return dot_products(vectors, vector)
        # Copying rows out costs more than multiplying them, so it pays only for a narrow filter.
        if 4 * len(rows) < len(vectors):
            return dot_products(vectors.take(rows, axis=0), vector)
        return dot_products(vectors, vector)[rows]

    def _words(self, terms: Sequence[str], mask: Mask | None) -> Words:
        self.post()
        occurrences = [np.array(self._postings.get(term, ()), np.intc) for term in terms]
        if mask is None:
            return Words(self._lengths.values, occurrences)
        places = np.cumsum(mask) - 1
        return Words(self._lengths.values[mask], [places[rows[mask[rows]]] for rows in occurrences])
