"""Reading rows that may be large. A served call learns their size first, and waits for room if need be."""

from collections.abc import Mapping
from typing import Any

from vendostore.core.db import in_transaction, rows
from vendostore.core.http.lanes import LARGE_BYTES, lacks_room, make_room

# The rows, each after a false; or, if they are large, only a true. A length is read from a value's header.
_UNLESS_LARGE = f"""WITH found AS MATERIALIZED ({{sql}})
SELECT is_large, found.* FROM (SELECT sum({{size}}) > {LARGE_BYTES} AS is_large FROM found) measured
LEFT JOIN found ON NOT is_large WHERE is_large IS NOT NULL"""


def room_left() -> int | None:
    """How many bytes this call may load before it must `make_room`, or None for any number."""
    # In a transaction the wait would hold locks.
    return LARGE_BYTES if lacks_room() and not in_transaction() else None


def payload_rows(sql: str, params: Mapping[str, Any], *payloads: str) -> list[tuple[Any, ...]]:
    """As `rows` in binary, for a statement that may run twice. `payloads` are its large columns."""
    if room_left():
        size = " + ".join(f"coalesce(octet_length({column}), 0)" for column in payloads)
        found = rows(_UNLESS_LARGE.format(sql=sql, size=size), params, binary=True)
        if not (found and found[0][0]):
            return [row[1:] for row in found]
        make_room()
    return rows(sql, params, binary=True)
