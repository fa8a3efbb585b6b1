"""Arrays and vectors in PostgreSQL's binary format: printing and parsing floats would be most of a write."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from psycopg import adapt, postgres, pq

from vendostore.contract.vectors import Vectors
from vendostore.core.db import connection, rows

_INT4 = postgres.types["int4"].oid
_TEXT = postgres.types["text"].oid
# An extension's type has another OID in each database, so PostgreSQL checks only built-in ones.
_VECTOR = 0
_length = struct.Struct(">i").pack
_NULL = _length(-1)


class Array(bytes):
    """A parameter for `rows_with_arrays`. Its type is whatever the statement expects."""


class _ArrayDumper(adapt.Dumper):
    format = pq.Format.BINARY

    def dump(self, obj: Array) -> bytes:
        return obj


def rows_with_arrays(sql: str, params: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    wrapper = connection()
    wrapper.ensure_connection()
    wrapper.connection.adapters.register_dumper(Array, _ArrayDumper)
    return rows(sql, params, binary=True)


def integers(values: Sequence[int]) -> Array:
    elements = np.full((len(values), 2), 4, ">i4")
    elements[:, 1] = values
    return _array(_INT4, len(values), elements.tobytes())


def texts(values: Sequence[str | None]) -> Array:
    return _of_bytes(_TEXT, [None if value is None else value.encode() for value in values])


def vectors(values: Sequence[Vectors | None]) -> Array:
    return _of_bytes(_VECTOR, [None if value is None else _send(value) for value in values])


def read_vectors(sent: Sequence[bytes]) -> Vectors:
    """A matrix from what `vector_send` gives: four bytes of header, then the numbers."""
    return np.frombuffer(b"".join(sent), ">f4").reshape(len(sent), -1)[:, 1:]


def _send(vector: Vectors) -> bytes:
    return struct.pack(">hh", len(vector), 0) + vector.astype(">f4").tobytes()


def _of_bytes(element_type: int, values: Sequence[bytes | None]) -> Array:
    elements = [_NULL if value is None else _length(len(value)) + value for value in values]
    return _array(element_type, len(values), b"".join(elements))


def _array(element_type: int, count: int, elements: bytes) -> Array:
    # One dimension, which may hold NULLs and starts at 1.
    return Array(struct.pack(">5i", 1, 1, element_type, count, 1) + elements)
