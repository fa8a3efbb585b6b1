"""Threads, messages and receipts in an export."""

from collections.abc import Sequence
from functools import partial

from threads import batches, records
from threads.models import Message, Receipt, Thread
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_id, check_int, check_name, check_object, check_text
from vendostore.contract.values import UNSET
from vendostore.core.transfer.exporting import each_row, live
from vendostore.core.transfer.loading import Loading, Queued, Table
from vendostore.core.transfer.records import (
    Transfer,
    Write,
    check_fields,
    check_hex,
    check_time,
    history,
    lifetime,
)

_THREAD_FIELDS = (
    *("title", "metadata", "state", "revision", "next_seq"),
    *("ttl_seconds", "created_at", "updated_at", "expires_at"),
)
_OWNED = f"t.subject = %(subject)s AND {live('t')}"
_EXPORT_THREADS = f"""SELECT public_id AS id, {", ".join(_THREAD_FIELDS)}
FROM vendostore_thread t WHERE {_OWNED} ORDER BY t.id"""
_EXPORT_MESSAGES = f"""SELECT t.public_id AS thread, m.public_id AS id, m.seq, m.revision, m.created_at,
    m.body AS message
FROM vendostore_thread t JOIN vendostore_message m ON m.thread_id = t.id
WHERE {_OWNED} ORDER BY t.id, m.seq"""
_EXPORT_RECEIPTS = f"""SELECT t.public_id AS thread, r.key, r.digest, r.batch_id, r.first_seq
FROM vendostore_thread t JOIN vendostore_receipt r ON r.thread_id = t.id WHERE {_OWNED} ORDER BY t.id, r.id"""
_PARENT = (
    "SELECT id, next_seq FROM vendostore_thread WHERE public_id = %(name)s AND subject || '' = %(subject)s"
)


def _export(subject: str, write: Write) -> None:
    each_row(_EXPORT_THREADS, subject, partial(write, "thread"), "metadata", "state")
    each_row(_EXPORT_MESSAGES, subject, partial(write, "message"), "message")
    each_row(_EXPORT_RECEIPTS, subject, partial(write, "receipt"))


def _load_thread(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("id", *_THREAD_FIELDS))
    title, metadata = check_text(record["title"], "title"), check_object(record["metadata"], "metadata")
    row = {
        "subject": loading.subject,
        "public_id": check_id(record["id"], "id"),
        "next_seq": check_int(record["next_seq"], "next_seq"),
        "updated_at": check_time(record, "updated_at"),
        **records.columns(title, metadata, record["state"], UNSET),
        **history(record),
        **lifetime(record),
    }
    loading.insert(_THREADS, row)


def _load_message(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("thread", "id", "seq", "revision", "created_at", "message"))
    row = {
        "body": batches.encode_message(record["message"], "message"),
        "public_id": batches.row_id(record["message"], check_id(record["id"], "id")),
        **_place(loading, record, "seq"),
        **history(record),
    }
    loading.insert(_MESSAGES, row)


def _load_receipt(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("thread", "key", "digest", "batch_id", "first_seq"))
    row = {
        "key": check_name(record["key"], "key"),
        "digest": check_hex(record, "digest", 32),
        "batch_id": check_hex(record, "batch_id", 24),
        **_place(loading, record, "first_seq"),
    }
    loading.insert(_RECEIPTS, row)


def _place(loading: Loading, record: JsonObject, field: str) -> dict[str, int]:
    key, next_seq = loading.parent(_PARENT, record["thread"], "thread")
    if check_int(record[field], field) >= next_seq:
        # A later append would land on this position, and fail for ever.
        raise invalid(field, f"must be less than its thread's next_seq, {next_seq}")
    return {"thread_id": key, field: record[field]}


def _free_expired_ids(batch: Sequence[Queued]) -> None:
    Thread.objects.expired().filter(public_id__in=[each.row["public_id"] for each in batch]).delete()


_THREADS = Table(
    model=Thread,
    identity=("public_id",),
    conflict="the thread id {public_id!r} is taken, by an earlier line or by another subject.",
    before=_free_expired_ids,
)
_MESSAGES = Table(
    model=Message,
    identity=("thread_id", "public_id", "seq"),
    conflict="the thread already has a message with the id {public_id!r} or at seq {seq}.",
)
_RECEIPTS = Table(
    model=Receipt, identity=("thread_id", "key"), conflict="the thread already has a receipt for {key!r}."
)

transfer = Transfer(
    export=_export,
    loaders={"thread": _load_thread, "message": _load_message, "receipt": _load_receipt},
    owned=lambda subject: Thread.objects.live().filter(subject=subject),
)
