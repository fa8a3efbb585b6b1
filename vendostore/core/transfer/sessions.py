"""Sessions in an export. They come first: entries and questions belong to them."""

from collections.abc import Sequence
from functools import partial

from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import check_id
from vendostore.core.models import Session
from vendostore.core.sessions import remove_sessions
from vendostore.core.transfer.exporting import each_row, live, owned
from vendostore.core.transfer.file_format import (
    Transfer,
    Write,
    check_fields,
    check_hex,
    history,
    lifetime,
    revision_floor,
)
from vendostore.core.transfer.loading import Loading, Queued, Table

_FIELDS = ("id", "revision", "fingerprint", "ttl_seconds", "created_at", "expires_at")
_EXPORT = f"""SELECT public_id AS id, revision, replace(fingerprint::text, '-', '') AS fingerprint,
    revision_floor, ttl_seconds, created_at, expires_at
FROM vendostore_sessions s WHERE {live("s")} ORDER BY s.id"""
_KEY = f"SELECT id FROM vendostore_sessions s WHERE {owned('s')} AND public_id = %(name)s"


def session_key(loading: Loading, record: JsonObject) -> int:
    """The key of the session that a record names."""
    return int(loading.parent(_KEY, record["session"], "session")[0])


def _export(subject: str, write: Write) -> None:
    each_row(_EXPORT, subject, partial(write, "session"))


def _load(loading: Loading, record: JsonObject) -> None:
    check_fields(record, _FIELDS, ("revision_floor",))
    row = {
        "subject": loading.subject,
        "public_id": check_id(record["id"], "id"),
        "fingerprint": check_hex(record, "fingerprint", 32),
        **history(record),
        **lifetime(record),
        **revision_floor(record),
    }
    loading.insert(_SESSIONS, row)


def _free_expired_ids(loading: Loading, batch: Sequence[Queued]) -> None:
    ids = [each.row["public_id"] for each in batch]
    expired = Session.objects.of(loading.subject).expired().filter(public_id__in=ids)
    remove_sessions(loading.shard, list(expired.select_for_update().values_list("pk", flat=True)))


_SESSIONS = Table(
    model=Session,
    identity=("public_id",),
    conflict="the session {public_id!r} is there already.",
    before=_free_expired_ids,
)

transfer = Transfer(
    export=_export,
    loaders={"session": _load},
    owned=lambda subject: Session.objects.live().of(subject),
)
