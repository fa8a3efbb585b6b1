"""Numbers and vectors in PostgreSQL's binary format: printing and parsing floats would be most of a write."""

import struct
from collections.abc import Sequence

import numpy as np
from psycopg import postgres

from vendostore.contract.vectors import Vectors
from vendostore.core.db.arrays import Array, of_bytes, of_elements

_INT4 = postgres.types["int4"].oid
# An extension's type has another OID in each database, so PostgreSQL checks only built-in ones.
_VECTOR = 0


def integers(values: Sequence[int]) -> Array:
    elements = np.full((len(values), 2), 4, ">i4")
    elements[:, 1] = values
    return of_elements(_INT4, len(values), elements.tobytes())


def vectors(values: Sequence[Vectors | None]) -> Array:
    return of_bytes(_VECTOR, [None if value is None else _send(value) for value in values])


def read_vectors(sent: Sequence[bytes]) -> Vectors:
    """A matrix from what `vector_send` gives: four bytes of header, then the numbers."""
    return np.frombuffer(b"".join(sent), ">f4").reshape(len(sent), -1)[:, 1:]


def _send(vector: Vectors) -> bytes:
    return struct.pack(">hh", len(vector), 0) + vector.astype(">f4").tobytes()
