"""A search as the mirror and the pgvector scan both take it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from knowledge.search import ranking
from knowledge.search.terms import is_identifier
from vendostore.contract.filters import Condition
from vendostore.contract.vectors import Vectors


class Query(NamedTuple):
    """Without a `vector` it is a keyword search, and without `terms` a vector search."""

    vector: Vectors | None
    terms: Sequence[str] | None
    conditions: Sequence[Condition]
    k: int
    min_score: float | None
    # Entries whose ids stand in this text come first.
    naming: str

    def rank(self, evidence: ranking.Evidence, ids: Iterable[tuple[str, int]]) -> list[tuple[int, float]]:
        """`ids` pairs ids with entry keys, and must include each id that is anywhere in `naming`."""
        first = [key for entry_id, key in ids if self._names(entry_id)] if self.naming else []
        identifiers = [at for at, term in enumerate(self.terms or ()) if is_identifier(term)]
        return ranking.rank(evidence, self.k, self.min_score, first, identifiers)

    def _names(self, name: str) -> bool:
        # `get_user` is not named by `get_user_list` or `admin.get_user`, but a full stop may follow it.
        whole = rf"(?<![\w-])(?<!\w\.){re.escape(name)}(?![\w-]|\.\w)" if name in self.naming else None
        return whole is not None and re.search(whole, self.naming, re.ASCII) is not None
