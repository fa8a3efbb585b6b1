"""Writing all of a subject's data, from one snapshot, a row at a time."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, BinaryIO

from psycopg.rows import dict_row

from vendostore.contract import codec, wire
from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import check_subject
from vendostore.core.db import atomic, borrowing, connection, owner, rows
from vendostore.core.db.completeness import require_every_app
from vendostore.core.db.statements import new_cursor
from vendostore.core.domains import transfers
from vendostore.core.transfer.file_format import CLOSING, FORMAT, OPENING


@borrowing
def export_subject(subject: str, file: BinaryIO) -> int:
    """Write the subject's live data to `file`, and return the number of records. It blocks no writer."""
    check_subject(subject)
    count = 0

    def put(kind: str, fields: JsonObject) -> None:
        file.write(wire.dumps({"type": kind, **fields}) + b"\n")

    def write(kind: str, fields: JsonObject) -> None:
        nonlocal count
        put(kind, fields)
        count += 1

    with atomic():
        rows("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        require_every_app(subject, "exported")
        now = rows("SELECT now()", binary=True)[0][0]
        put(OPENING, {"format": FORMAT, "subject": subject, "exported_at": now})
        for transfer in transfers():
            transfer.export(subject, write)
    put(CLOSING, {"records": count})
    return count


def owned(alias: str) -> str:
    return f"{alias}.shard = %(shard)s AND {alias}.subject = %(subject)s"


def live(alias: str) -> str:
    """SQL for "the subject's, and not expired". `now()` stands still, so no child outlives its parent."""
    return f"{owned(alias)} AND ({alias}.expires_at IS NULL OR {alias}.expires_at > now())"


def each_row(sql: str, subject: str, handle: Callable[[JsonObject], None], *json_columns: str) -> None:
    """Call `handle` with each row as it arrives. It must not query: the connection is busy.

    One row is in memory at a time, and no cursor is left on the server for a pooler to lose.
    """
    wrapper = connection()
    cursor = new_cursor(wrapper)
    cursor.row_factory = dict_row
    stream: Any = cursor.stream(sql, owner(subject), binary=True)
    with wrapper.wrap_database_errors, closing(stream):
        for row in stream:
            for column in json_columns:
                row[column] = codec.decode(row[column])
            handle(row)
