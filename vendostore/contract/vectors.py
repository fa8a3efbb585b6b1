"""Checking vectors and bringing them to length 1, after which a dot product is the cosine."""

import array

import numpy as np
from numpy.typing import NDArray

from vendostore.contract.errors import invalid
from vendostore.contract.limits import Limits

Vectors = NDArray[np.float32]

_LARGEST = float(np.finfo(np.float32).max)


def unit_vector(value: object, field: str, limits: Limits) -> Vectors:
    """A list, tuple or NumPy array of numbers as a unit vector. Refuses one that has no direction."""
    numbers = _numbers(value, field, limits)
    largest = np.abs(numbers).max()
    if not largest <= _LARGEST:
        raise invalid(field, "must hold only finite numbers that fit in 32 bits")
    if largest == 0:
        raise invalid(field, "must not be all zeros")
    # Scaled first, and in 64 bits, so that no square overflows or vanishes.
    numbers /= largest
    numbers /= np.sqrt(numbers @ numbers)
    return numbers.astype(np.float32)


def _numbers(value: object, field: str, limits: Limits) -> NDArray[np.float64]:
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.size and value.dtype.kind in "fiu":
        limits.enforce("max_vector_width", len(value), field)
        return value.astype(np.float64)
    if isinstance(value, list | tuple) and value:
        limits.enforce("max_vector_width", len(value), field)
        try:
            # Unlike NumPy, `array` takes neither strings nor None for numbers.
            return np.frombuffer(array.array("d", value))
        except (TypeError, OverflowError):
            pass
    raise invalid(field, "must be a list of numbers that is not empty")
