"""A thread's own fields, between their public and stored forms."""

from typing import Any

from threads import batches
from threads.models import Thread
from vendostore.contract import codec
from vendostore.contract import threads as contract
from vendostore.contract.fields import check_ttl, encode_metadata
from vendostore.contract.values import UNSET
from vendostore.core.conf import conf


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


def fill(key: int, **stored: Any) -> contract.Thread:
    row = Thread.objects.filter(pk=key)
    row.update(**stored)
    return value(row.get())


def value(thread: Thread) -> contract.Thread:
    return contract.Thread(
        id=thread.public_id,
        title=thread.title,
        metadata=codec.decode(thread.metadata),
        state=codec.decode(thread.state),
        revision=thread.revision,
        ttl_seconds=thread.ttl_seconds,
        created_at=thread.created_at,
        updated_at=thread.updated_at,
        expires_at=thread.expires_at,
    )
