"""The shard column, which lets all of a subject's rows live on one node of a cluster."""

import functools
import hashlib
from typing import Any


@functools.lru_cache(maxsize=4096)
def shard_of(subject: str) -> int:
    """A 64-bit digest. Two subjects may share one, so ownership is always checked on the subject too."""
    return int.from_bytes(hashlib.sha256(subject.encode()).digest()[:8], signed=True)


def shard_sql(subject: str) -> str:
    """`shard_of`, for the SQL expression `subject`."""
    return f"('x' || left(encode(sha256(convert_to({subject}, 'UTF8')), 'hex'), 16))::bit(64)::bigint"


def owner(subject: str) -> dict[str, Any]:
    """The two values that every statement on a subject's rows filters on."""
    return {"shard": shard_of(subject), "subject": subject}
