"""Sessions in an export. They come first: entries and questions belong to them."""

from collections.abc import Sequence
from functools import partial

from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import check_id
from vendostore.core.models import Session
from vendostore.core.transfer.exporting import each_row, live
from vendostore.core.transfer.loading import Loading, Queued, Table
from vendostore.core.transfer.records import Transfer, Write, check_fields, check_hex, history, lifetime

_EXPORT = f"""SELECT public_id AS id, revision, replace(fingerprint::text, '-', '') AS fingerprint,
    ttl_seconds, created_at, expires_at
FROM vendostore_session s WHERE subject = %(subject)s AND {live("s")} ORDER BY s.id"""
_KEY = "SELECT id FROM vendostore_session WHERE subject = %(subject)s AND public_id = %(name)s"


def session_key(loading: Loading, record: JsonObject) -> int:
    """The key of the session that a record names."""
    return int(loading.parent(_KEY, record["session"], "session")[0])


def _export(subject: str, write: Write) -> None:
    each_row(_EXPORT, subject, partial(write, "session"))


def _load(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("id", "revision", "fingerprint", "ttl_seconds", "created_at", "expires_at"))
    row = {
        "subject": loading.subject,
        "public_id": check_id(record["id"], "id"),
        "fingerprint": check_hex(record, "fingerprint", 32),
        **history(record),
        **lifetime(record),
    }
    loading.insert(_SESSIONS, row)


def _free_expired_ids(batch: Sequence[Queued]) -> None:
    ids = [each.row["public_id"] for each in batch]
    Session.objects.expired().filter(subject=batch[0].row["subject"], public_id__in=ids).delete()


_SESSIONS = Table(
    model=Session,
    identity=("public_id",),
    conflict="the session {public_id!r} is there already.",
    before=_free_expired_ids,
)

transfer = Transfer(
    export=_export,
    loaders={"session": _load},
    owned=lambda subject: Session.objects.live().filter(subject=subject),
)
