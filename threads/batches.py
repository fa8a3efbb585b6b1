"""Checking and encoding what a caller wants written to a transcript."""

import re
import secrets
from collections.abc import Sequence

from vendostore.contract import codec
from vendostore.contract.errors import Invalid, invalid
from vendostore.contract.fields import check_batch, check_id, check_object, check_text, storable
from vendostore.core.conf import conf

MAX_TITLE_LENGTH = 255

_MINTED_ID = re.compile(r"[0-9a-f]{24}-[0-9]+")


def encode_message(message: object, field: str) -> str:
    return codec.encode(check_object(message, field), field, conf())


def encode_messages(messages: object) -> list[str]:
    batch = check_batch(messages, "messages", conf())
    return [encode_message(message, f"messages[{number}]") for number, message in enumerate(batch)]


def own_ids(messages: Sequence[codec.JsonObject]) -> list[str]:
    return [check_id(message.get("id"), f"messages[{number}].id") for number, message in enumerate(messages)]


def usable_id(message: codec.JsonObject) -> str | None:
    try:
        return check_id(message.get("id"), "id")
    except Invalid:
        return None


def row_id(message: codec.JsonObject, message_id: object) -> str:
    """A message is keyed by its own id, unless it replaces one whose row id was minted."""
    if message_id is not None and _MINTED_ID.fullmatch(minted := check_id(message_id, "message_id")):
        return minted
    own_id = check_id(message.get("id"), "message.id")
    if message_id not in (None, own_id):
        raise invalid("message.id", f"must equal the id that it is written under, {message_id!r}")
    return own_id


def mint_batch_id() -> str:
    return secrets.token_hex(12)


def minted_ids(batch_id: str, count: int) -> list[str]:
    return [f"{batch_id}-{number}" for number in range(count)]


def clean_title(title: object) -> str | None:
    """A title is cosmetic, so no text fails a turn."""
    return None if title is None else storable(check_text(title, "title")[:MAX_TITLE_LENGTH])
