"""A thread's own fields, between their public and stored forms."""

from typing import Any

from threads import batches
from threads.locks import Lock
from vendostore.contract import codec
from vendostore.contract import threads as contract
from vendostore.contract.fields import check_ttl, encode_metadata
from vendostore.contract.values import UNSET
from vendostore.core.conf import conf
from vendostore.core.db import owner, rows
from vendostore.core.http.payloads import payload_rows

SUMMARY_COLUMNS = "public_id, title, metadata, revision, ttl_seconds, created_at, updated_at, expires_at"
_COLUMNS = f"state, {SUMMARY_COLUMNS}"
# The || keeps the planner off the listing's index, which holds all of the subject's threads.
_FIND = f"""SELECT {_COLUMNS} FROM vendostore_threads WHERE shard = %(shard)s AND public_id = %(thread_id)s
    AND subject || '' = %(subject)s AND (expires_at IS NULL OR expires_at > clock_timestamp())"""
# A cluster refuses an update whose result could depend on the connection's time zone.
_EXPIRY = "expires_at = timezone('UTC', timezone('UTC', updated_at) + make_interval(secs => %(ttl_seconds)s))"
_ANNOUNCE_END = "SELECT vendostore_announce_thread_end(%(shard)s, %(subject)s, %(thread_id)s, %(ends_at)s)"


def columns(title: object, metadata: object, state: object, ttl_seconds: object) -> dict[str, Any]:
    """The checked, stored form of the fields that were given."""
    stored: dict[str, Any] = {}
    if title is not None:
        stored["title"] = batches.clean_title(title)
    if metadata is not None:
        stored["metadata"] = encode_metadata(metadata, "metadata", conf())
    if state is not UNSET:
        stored["state"] = codec.encode(state, "state", conf())
    if ttl_seconds is not UNSET:
        stored["ttl_seconds"] = None if ttl_seconds is None else check_ttl(ttl_seconds)
    return stored


def find(subject: str, thread_id: str) -> contract.Thread | None:
    found = payload_rows(_FIND, {**owner(subject), "thread_id": thread_id}, "state")
    return _value(*found[0]) if found else None


def fill(lock: Lock, **stored: Any) -> contract.Thread:
    """Write these columns of a thread that the caller has locked and touched."""
    assignments = [f"{name} = %({name})s" for name in stored]
    if "ttl_seconds" in stored:
        assignments.append(_EXPIRY)
    sql = f"""UPDATE vendostore_threads SET {", ".join(assignments)}
        WHERE shard = %(shard)s AND id = %(key)s RETURNING subject, {_COLUMNS}"""
    subject, *row = rows(sql, {**stored, "shard": lock.shard, "key": lock.key}, binary=True)[0]
    thread = _value(*row)
    if stored.get("ttl_seconds"):
        rows(_ANNOUNCE_END, {**owner(subject), "thread_id": thread.id, "ends_at": thread.expires_at})
    return thread


def _value(state: str, *summary: Any) -> contract.Thread:
    return contract.Thread(**summary_fields(*summary), state=codec.decode(state))


def summary_fields(thread_id: str, title: str, metadata: str, revision: int, *times: Any) -> dict[str, Any]:
    fields = {"id": thread_id, "title": title, "metadata": codec.decode(metadata), "revision": revision}
    return fields | dict(zip(("ttl_seconds", "created_at", "updated_at", "expires_at"), times, strict=True))
