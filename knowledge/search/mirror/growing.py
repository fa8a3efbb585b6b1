"""A NumPy array that can be appended to."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Growing:
    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._buffer: NDArray[Any] = np.empty((0, *row_shape), dtype)
        self.values = self._buffer

    def extend(self, rows: Any) -> None:
        used, needed = len(self.values), len(self.values) + len(rows)
        if needed > len(self._buffer):
            self._buffer = np.empty((needed + needed // 4, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[:used] = self.values
        self._buffer[used:needed] = rows
        self.values = self._buffer[:needed]
