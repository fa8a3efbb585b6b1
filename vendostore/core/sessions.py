"""Sessions: the store, and the lock that every writer to a session takes first."""

from collections.abc import Sequence
from typing import Any

from vendostore.contract import sessions as contract
from vendostore.contract.fields import check_id, check_page_size, check_ttl
from vendostore.contract.values import UNSET, Page, Unset
from vendostore.core.auth.principals import Store, operation
from vendostore.core.conf import conf
from vendostore.core.db import atomic, owner, rows, shard_of
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.db.revisions import check_expected, require_revision
from vendostore.core.models import Session
from vendostore.core.signals import sessions_deleting

_OWNED = """SELECT public_id, revision, fingerprint, ttl_seconds, created_at, expires_at
    FROM vendostore_sessions WHERE shard = %(shard)s AND subject = %(subject)s"""
_FIND = f"{_OWNED} AND public_id = %(session_id)s"
_UNEXPIRED = "AND (expires_at IS NULL OR expires_at > clock_timestamp())"
_LIST = f"{_OWNED} {_UNEXPIRED} AND public_id > %(after)s ORDER BY public_id LIMIT %(limit)s"
_LOCK = "SELECT created FROM vendostore_lock_session(%(shard)s, %(subject)s, %(session_id)s, true)"
_REMOVE = "SELECT vendostore_remove_sessions(%(shard)s, %(keys)s, %(expired)s)"
_FORGET_TTL = "SELECT vendostore_forget_ttl(%(shard)s, %(subject)s, 'session', %(session_id)s)"


def lock_session(subject: str, session_id: str) -> bool:
    """Lock a session for the rest of the transaction and slide its expiry. True if it had to be created.

    SQL can call `vendostore_lock_session` itself and save the round trip.
    """
    return bool(rows(_LOCK, {**owner(subject), "session_id": session_id})[0][0])


def remove_sessions(shard: int, keys: Sequence[int], *, expired: bool = True) -> None:
    """The caller holds their rows."""
    rows(_REMOVE, {"shard": shard, "keys": list(keys), "expired": expired})


def delete_sessions(subject: str, **lookups: str) -> None:
    """Call it in a transaction."""
    owned = Session.objects.of(subject).filter(**lookups)
    if keys := list(owned.select_for_update().order_by("pk").values_list("pk", flat=True)):
        sessions_deleting.send(Session, subject=subject, session_keys=keys)
        remove_sessions(shard_of(subject), keys, expired=False)


class SessionStore(Store, contract.Sessions):
    @operation("read")
    def get(self, session_id: str) -> contract.Session | None:
        found = rows(
            f"{_FIND} {_UNEXPIRED}", {**self.owner, "session_id": check_id(session_id, "session_id")}
        )
        return _value(found[0]) if found else None

    @operation("write")
    def put(
        self,
        session_id: str,
        *,
        ttl_seconds: float | Unset | None = UNSET,
        expected_revision: int | None = None,
    ) -> contract.Session:
        check_id(session_id, "session_id")
        expected = check_expected(expected_revision)
        if ttl_seconds is not UNSET and ttl_seconds is not None:
            check_ttl(ttl_seconds)
        with atomic():
            existing = not lock_session(self.subject, session_id)
            row = Session.objects.of(self.subject).filter(public_id=session_id)
            session = row.get()
            require_revision(session.revision if existing else None, expected)
            if ttl_seconds is not UNSET:
                values = {"ttl_seconds": ttl_seconds}
                row.update(**(session.changes(values) if existing else values), expires_at=None)
                lock_session(self.subject, session_id)  # It sets the expiry.
            return _value(rows(_FIND, {**self.owner, "session_id": session_id})[0])

    @operation("write")
    def delete(self, session_id: str) -> None:
        with atomic():
            delete_sessions(self.subject, public_id=check_id(session_id, "session_id"))
            rows(_FORGET_TTL, {**self.owner, "session_id": session_id})

    @operation("read")
    def list(self, *, limit: int | None = None, cursor: str | None = None) -> Page[contract.Session]:
        size = check_page_size(limit, "limit", conf())
        after = read_cursor("sessions", cursor) or ""
        found = [_value(row) for row in rows(_LIST, {**self.owner, "after": after, "limit": size + 1})]
        next_cursor = make_cursor("sessions", found[size - 1].id) if len(found) > size else None
        return Page(items=found[:size], next_cursor=next_cursor)


def _value(row: tuple[Any, ...]) -> contract.Session:
    id, revision, fingerprint, ttl_seconds, created_at, expires_at = row
    return contract.Session(
        id=id,
        revision=revision,
        fingerprint=fingerprint.hex,
        ttl_seconds=ttl_seconds,
        created_at=created_at,
        expires_at=expires_at,
    )
