"""Sessions: the store, and the lock that every writer to a session takes first."""

import builtins

from vendostore.contract import sessions as contract
from vendostore.contract.fields import check_id, check_page_size, check_ttl
from vendostore.contract.values import UNSET, Page, Unset
from vendostore.core.columns import Clock, span
from vendostore.core.conf import conf
from vendostore.core.cursors import make_cursor, read_cursor
from vendostore.core.database import atomic, rows
from vendostore.core.models import Session
from vendostore.core.principals import Store, operation
from vendostore.core.revisions import check_expected, require_revision
from vendostore.core.signals import sessions_deleting

_CREATE = """INSERT INTO vendostore_session (subject, public_id) VALUES (%(subject)s, %(session_id)s)
    ON CONFLICT DO NOTHING RETURNING id"""

_COLUMNS = ("public_id", "revision", "fingerprint", "ttl_seconds", "created_at", "expires_at")
# Agents ask for a fingerprint at every step, and the ORM would take twice as long as the query.
_FIND = f"""SELECT {", ".join(_COLUMNS)} FROM vendostore_session WHERE subject = %(subject)s
    AND public_id = %(session_id)s AND (expires_at IS NULL OR expires_at > clock_timestamp())"""


def lock_session(subject: str, session_id: str, *, create: bool = True) -> int | None:
    """Lock a live session for the rest of the transaction, slide its expiry and return its key.

    SQL can call `vendostore_lock_session` itself and save the round trip.
    """
    params = {"subject": subject, "session_id": session_id, "create": create}
    key: int | None = rows("SELECT vendostore_lock_session(%(subject)s, %(session_id)s, %(create)s)", params)[
        0
    ][0]
    return key


def _lock_or_create(subject: str, session_id: str) -> bool:
    """Whether the session was there already, if only by a racing writer's hand."""
    while lock_session(subject, session_id, create=False) is None:
        if rows(_CREATE, {"subject": subject, "session_id": session_id}):
            return False
    return True


def delete_sessions(subject: str, **lookups: str) -> None:
    with atomic():
        owned = Session.objects.filter(subject=subject, **lookups)
        keys = list(owned.select_for_update().order_by("pk").values_list("pk", flat=True))
        if keys:
            sessions_deleting.send(Session, subject=subject, session_keys=keys)
            rows("DELETE FROM vendostore_session WHERE id = ANY(%(keys)s::bigint[])", {"keys": keys})


class SessionStore(Store, contract.Sessions):
    @operation("read")
    def get(self, session_id: str) -> contract.Session | None:
        found = rows(_FIND, {"subject": self.subject, "session_id": check_id(session_id, "session_id")})
        return _value(Session(**dict(zip(_COLUMNS, found[0], strict=True)))) if found else None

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
            existing = _lock_or_create(self.subject, session_id)
            row = Session.objects.filter(subject=self.subject, public_id=session_id)
            session = row.get()
            require_revision(session.revision if existing else None, expected)
            if ttl_seconds is not UNSET:
                expiry = None if ttl_seconds is None else Clock() + span(ttl_seconds)
                values = {"ttl_seconds": ttl_seconds}
                row.update(**(session.changes(values) if existing else values), expires_at=expiry)
                session = row.get()
            return _value(session)

    @operation("write")
    def delete(self, session_id: str) -> None:
        delete_sessions(self.subject, public_id=check_id(session_id, "session_id"))

    @operation("read")
    def list(self, *, limit: int | None = None, cursor: str | None = None) -> Page[contract.Session]:
        size = check_page_size(limit, "limit", conf())
        after = read_cursor("sessions", cursor) or ""
        found = builtins.list(
            Session.objects.live()
            .filter(subject=self.subject, public_id__gt=after)
            .order_by("public_id")[: size + 1]
        )
        next_cursor = make_cursor("sessions", found[size - 1].public_id) if len(found) > size else None
        return Page(items=[_value(session) for session in found[:size]], next_cursor=next_cursor)


def _value(session: Session) -> contract.Session:
    return contract.Session(
        id=session.public_id,
        revision=session.revision,
        fingerprint=session.fingerprint.hex,
        ttl_seconds=session.ttl_seconds,
        created_at=session.created_at,
        expires_at=session.expires_at,
    )
