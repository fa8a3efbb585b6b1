"""Arrays in PostgreSQL's binary format. The driver's own take much of a small write's time to build."""

import struct
from collections.abc import Sequence

import psycopg
from psycopg import adapt, postgres, pq

_TEXT = postgres.types["text"].oid
_length = struct.Struct(">i").pack
_NULL = _length(-1)


class Array(bytes):
    """A parameter for `%(name)b`. Its type is whatever the statement expects."""


class _ArrayDumper(adapt.Dumper):
    format = pq.Format.BINARY

    def dump(self, obj: Array) -> bytes:
        return obj


# This loads with the models, and so before Django copies the driver's adapters for its first connection.
psycopg.adapters.register_dumper(Array, _ArrayDumper)


def texts(values: Sequence[str | None]) -> Array:
    return of_bytes(_TEXT, [None if value is None else value.encode() for value in values])


def of_bytes(element_type: int, values: Sequence[bytes | None]) -> Array:
    elements = [_NULL if value is None else _length(len(value)) + value for value in values]
    return of_elements(element_type, len(values), b"".join(elements))


def of_elements(element_type: int, count: int, elements: bytes) -> Array:
    """Each of `elements` is its length in four bytes, and then its value."""
    # One dimension, which may hold NULLs and starts at 1.
    return Array(struct.pack(">5i", 1, 1, element_type, count, 1) + elements)
