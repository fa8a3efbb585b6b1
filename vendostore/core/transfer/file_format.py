"""The file's frame, what an app adds to it, and checks on the fields that records share."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_int, check_keys, check_text, check_ttl

if TYPE_CHECKING:
    from vendostore.core.transfer.loading import Loading

# Raise it with any change that an older release would misread.
FORMAT = 2
OPENING = "vendostore"
CLOSING = "end"

# Takes a record's type and its fields.
Write = Callable[[str, JsonObject], None]

# Far from the ends of `datetime`, so that adding the longest TTL still gives a time that can be read.
_YEARS = range(1970, 3000)


@dataclass(frozen=True, kw_only=True)
class Transfer:
    """One app's share of an export."""

    # Writes the subject's live records, each after the one that it belongs to.
    export: Callable[[str, Write], None]
    # By record type. Each checks a record as its store would, and queues the row.
    loaders: Mapping[str, Callable[["Loading", JsonObject], None]]
    # The subject's live rows that belong to no other row. An import needs there to be none.
    owned: Callable[[str], QuerySet[Any]] | None = None


def check_fields(record: JsonObject, names: Collection[str], optional: Collection[str] = ()) -> None:
    check_keys(record, "", [*names, *optional], names)


def check_time(record: JsonObject, field: str) -> datetime:
    try:
        moment = datetime.fromisoformat(check_text(record[field], field))
        if moment.utcoffset() is not None and moment.year in _YEARS:
            return moment.astimezone(UTC)
    except ValueError:
        pass
    raise invalid(field, "must be a time with its zone from 1970 to 2999, such as 2030-01-31T12:00:00Z")


def check_hex(record: JsonObject, field: str, length: int) -> str:
    text = check_text(record[field], field)
    if not re.fullmatch(f"[0-9a-f]{{{length}}}", text):
        raise invalid(field, f"must be {length} hexadecimal digits")
    return text


def history(record: JsonObject) -> dict[str, Any]:
    """The columns `revision` and `created_at`."""
    return {
        "revision": check_int(record["revision"], "revision", 1),
        "created_at": check_time(record, "created_at"),
    }


def revision_floor(record: JsonObject) -> dict[str, Any]:
    """The columns `revision_floor` and, until the children are loaded, `top_revision`."""
    floor = check_int(record.get("revision_floor", 0), "revision_floor")
    return {"revision_floor": floor, "top_revision": floor}


def lifetime(record: JsonObject) -> dict[str, Any]:
    """The columns `ttl_seconds` and `expires_at`."""
    if record["ttl_seconds"] is None and record["expires_at"] is None:
        return {"ttl_seconds": None, "expires_at": None}
    return {"ttl_seconds": check_ttl(record["ttl_seconds"]), "expires_at": check_time(record, "expires_at")}
