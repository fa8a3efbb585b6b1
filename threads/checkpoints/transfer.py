"""Checkpoints, their writes and their blobs in an export."""

import base64
from collections.abc import Callable
from functools import partial

from threads.checkpoints import fields
from threads.checkpoints.models import Blob, Checkpoint, TaskWrite
from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import check_bool
from vendostore.core.transfer.exporting import each_row, live
from vendostore.core.transfer.file_format import Write, check_fields, check_time
from vendostore.core.transfer.loading import Loading, Table

_PARENT = """SELECT id FROM vendostore_threads
WHERE shard = %(shard)s AND public_id = %(name)s AND subject || '' = %(subject)s"""
_FLAGS = ("is_hidden", "is_shown")


def _selecting(table: str, columns: str) -> str:
    return f"""SELECT t.public_id AS thread, {columns}, string_to_array(r.needs, ' ') AS needs, r.data
    FROM vendostore_threads t JOIN vendostore_{table} r ON r.shard = t.shard AND r.thread_id = t.id
    WHERE {live("t")} ORDER BY t.id, r.id"""


_EXPORTS = {
    "checkpoint_blob": _selecting("blobs", "r.key"),
    "checkpoint": _selecting(
        "checkpoints",
        "r.namespace, r.public_id AS id, r.parent_id, r.run_id, r.builds_on_parent, r.is_hidden, "
        "r.is_shown, r.created_at, string_to_array(r.channels, E'\\n') AS channels",
    ),
    "task_write": _selecting(
        "task_writes", "r.namespace, r.checkpoint_id, r.task_id, r.task_path, r.index, r.channel"
    ),
}


def export(subject: str, write: Write) -> None:
    def write_row(kind: str, row: JsonObject) -> None:
        write(kind, {**row, "data": base64.b64encode(row["data"]).decode()})

    for kind, sql in _EXPORTS.items():
        each_row(sql, subject, partial(write_row, kind))


def _load(
    table: Table, to_row: Callable[[JsonObject, str], JsonObject], loading: Loading, record: JsonObject
) -> None:
    check_fields(record, ("thread",), record)
    row = to_row({name: value for name, value in record.items() if name != "thread"}, "")
    row["data"] = f"\\x{base64.b64decode(row['data']).hex()}"
    loading.insert(table, {**row, "thread_id": loading.parent(_PARENT, record["thread"], "thread")[0]})


def _checkpoint_row(record: JsonObject, field: str) -> JsonObject:
    check_fields(record, (*_FLAGS, "created_at"), record)
    kept = {name: check_bool(record[name], name) for name in _FLAGS}
    own = {name: value for name, value in record.items() if name not in (*_FLAGS, "created_at")}
    return {**fields.checkpoint_row(own, field), **kept, "created_at": check_time(record, "created_at")}


_BLOBS = Table(model=Blob, identity=("thread_id", "key"), conflict="the thread already has the blob {key!r}.")
_CHECKPOINTS = Table(
    model=Checkpoint,
    identity=("thread_id", "namespace", "public_id"),
    conflict="the thread already has the checkpoint {public_id!r}.",
)
_WRITES = Table(
    model=TaskWrite,
    identity=("thread_id", "namespace", "checkpoint_id", "task_id", "index"),
    conflict="the task {task_id!r} already has a write at {index}.",
)

loaders = {
    "checkpoint_blob": partial(_load, _BLOBS, fields.blob_row),
    "checkpoint": partial(_load, _CHECKPOINTS, _checkpoint_row),
    "task_write": partial(_load, _WRITES, fields.write_row),
}
