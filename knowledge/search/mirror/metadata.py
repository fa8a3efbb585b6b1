"""Filters over a mirror's rows: a column of codes for each key that is filtered on."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knowledge.corpora import Stored
from knowledge.search.mirror.growing import Growing
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.filters import RANGES, Condition, typed

Mask = NDArray[np.bool_]

_ABSENT = 0
_MAX_COLUMNS = 32
_BYTES_A_VALUE = 300


class Column:
    """One key's value in each row, as a number that stands for that value."""

    def __init__(self, key: str) -> None:
        self.size = 0
        self._key = key
        self._codes = Growing(np.intp)
        self._count = 1
        self._code_of: dict[tuple[str, Any], int] = {}
        self._lists_holding: defaultdict[tuple[str, Any], list[int]] = defaultdict(list)
        # For ranges: the distinct numbers and the distinct strings, with their codes.
        self._ordered = {kind: (Growing(object), Growing(np.intp)) for kind in ("number", "string")}

    def catch_up(self, owners: Sequence[Stored], read: Callable[[str], JsonObject]) -> None:
        codes, previous, code = [], None, _ABSENT
        for owner in owners[len(self._codes.values) :]:
            if owner is not previous:
                metadata = read(owner.metadata)
                previous, code = (
                    owner,
                    self._encode(metadata[self._key]) if self._key in metadata else _ABSENT,
                )
            codes.append(code)
        if codes:
            self._codes.extend(codes)
            self.size += 10 * len(codes)

    def passing(self, operator: str, operand: Any) -> Mask:
        passes = np.zeros(self._count, bool)
        if operator == "$exists":
            passes[:] = operand
            passes[_ABSENT] = not operand
        elif operator == "$contains":
            passes[self._lists_holding.get(typed(operand), [])] = True
        elif operator in RANGES:
            kind, bound = typed(operand)
            values, codes = self._ordered[kind]
            passes[codes.values] = RANGES[operator](values.values, np.array(bound, object))
        else:
            passes[[self._code_of[value] for value in map(typed, operand) if value in self._code_of]] = True
            if operator == "$nin":
                passes = ~passes
        return passes.take(self._codes.values)

    def _encode(self, value: Any) -> int:
        scalar = None if isinstance(value, list | dict) else typed(value)
        if scalar is not None and scalar in self._code_of:
            return self._code_of[scalar]
        code = self._count
        self._count += 1
        if scalar is not None:
            self._code_of[scalar] = code
            self.size += _BYTES_A_VALUE + sys.getsizeof(value)
            if ordered := self._ordered.get(scalar[0]):
                ordered[0].extend([scalar[1]])
                ordered[1].extend([code])
        elif isinstance(value, list):
            for element in value:
                if not isinstance(element, list | dict):
                    holders = self._lists_holding[typed(element)]
                    self.size += 10 if holders else _BYTES_A_VALUE + sys.getsizeof(element)
                    holders.append(code)
        return code


class Columns:
    """The columns of the keys that were filtered on most recently."""

    def __init__(self) -> None:
        self._by_key: dict[str, Column] = {}

    @property
    def size(self) -> int:
        return sum(column.size for column in self._by_key.values())

    def passing(self, conditions: Sequence[Condition], owners: Sequence[Stored]) -> Iterator[Mask]:
        """A mask for each condition. A row's metadata is decoded at most once for them all."""
        keys = {condition.key for condition in conditions}
        decoded: dict[str, JsonObject] = {}

        def read(text: str) -> JsonObject:
            if text not in decoded:
                metadata = codec.decode(text)
                decoded[text] = {key: metadata[key] for key in keys if key in metadata}
            return decoded[text]

        for key, operator, operand in conditions:
            column = self._by_key.pop(key, None) or Column(key)
            column.catch_up(owners, read)
            self._by_key[key] = column
            if len(self._by_key) > _MAX_COLUMNS:
                del self._by_key[next(iter(self._by_key))]
            yield column.passing(operator, operand)
