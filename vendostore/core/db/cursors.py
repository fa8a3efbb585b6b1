"""Page cursors. They are signed, so a list can trust the position that comes back in one."""

from typing import Any

from django.core import signing

from vendostore.contract.errors import invalid
from vendostore.contract.limits import DAY

LIFETIME_SECONDS = DAY


def make_cursor(listing: str, position: Any) -> str:
    """A cursor holding the JSON value `position`, good only for the named list."""
    return signing.dumps(position, salt=f"vendostore.cursor.{listing}")


def read_cursor(listing: str, cursor: object) -> Any:
    """The position that `make_cursor` was given, or None for no cursor."""
    if cursor is None:
        return None
    try:
        return signing.loads(str(cursor), salt=f"vendostore.cursor.{listing}", max_age=LIFETIME_SECONDS)
    except (signing.BadSignature, UnicodeError):
        raise invalid("cursor", "must be a next_cursor from this list, less than a day old") from None
