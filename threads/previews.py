"""A thread's preview: how its conversation opens. A listing works it out, so that no turn has to."""

import itertools
from collections.abc import Iterable, Mapping
from datetime import datetime

from threads.shapes import read_message
from vendostore.contract import codec
from vendostore.contract.fields import storable
from vendostore.contract.limits import KIB
from vendostore.core.db import in_transaction, rows, texts
from vendostore.core.http.payloads import payload_rows

LENGTH = 200

# `touch_thread` knows this number too.
_OPENING_MESSAGES = 5
# Larger messages, such as those with a photo, are read one at a time, and only if they are needed.
_SMALL_BYTES = 16 * KIB
_THREADS_AT_ONCE = 100
_OPENINGS = f"""SELECT t.id, m.seq, CASE WHEN octet_length(m.body) <= {_SMALL_BYTES} THEN m.body END AS body
    FROM vendostore_threads t, LATERAL (
        SELECT seq, body FROM vendostore_messages m WHERE m.shard = t.shard AND m.thread_id = t.id
        ORDER BY seq LIMIT {_OPENING_MESSAGES}
    ) m WHERE t.shard = %(shard)s AND t.id = ANY(%(keys)s) ORDER BY t.id, m.seq"""
_LARGE = (
    "SELECT body FROM vendostore_messages WHERE shard = %(shard)s AND thread_id = %(key)s AND seq = %(seq)s"
)
_KEEP = "SELECT vendostore_keep_previews(%(shard)s, %(keys)s, %(versions)s, %(previews)b)"


def make_previews(shard: int, versions: Mapping[int, datetime]) -> dict[int, str]:
    """For threads that have none, given by their key with their `updated_at`."""
    keys, previews = list(versions), dict.fromkeys(versions, "")
    for start in range(0, len(keys), _THREADS_AT_ONCE):
        found = payload_rows(
            _OPENINGS, {"shard": shard, "keys": keys[start : start + _THREADS_AT_ONCE]}, "body"
        )
        for key, opening in itertools.groupby(found, lambda row: row[0]):
            previews[key] = _preview(body or _large(shard, key, seq) for _, seq, body in opening)
    # In the caller's transaction, keeping them would hold these threads' locks until it ends.
    if keys and not in_transaction():
        made = {"keys": keys, "versions": list(versions.values()), "previews": texts(list(previews.values()))}
        rows(_KEEP, {"shard": shard, **made})
    return previews


def _large(shard: int, key: int, seq: int) -> str:
    found = payload_rows(_LARGE, {"shard": shard, "key": key, "seq": seq}, "body")
    return str(found[0][0]) if found else "{}"


def _preview(bodies: Iterable[str]) -> str:
    """The first words of the user or else of the assistant. Never a system prompt, which may be private."""
    reply = ""
    for role, parts in (read_message(codec.decode(body)) for body in bodies):
        words = (word for part in parts if part.kind == "text" for word in part.value[: 20 * LENGTH].split())
        text = storable(" ".join(itertools.islice(words, LENGTH))[:LENGTH])
        if text and role in ("user", "human"):
            return text
        if role in ("assistant", "ai", "model"):
            reply = reply or text
    return reply
