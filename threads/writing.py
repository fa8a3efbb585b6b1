"""Writing a batch of messages in one round trip."""

import hashlib

from threads import batches
from threads.locks import refuse_foreign, run_paused
from vendostore.contract.errors import AlreadyExists, SeqConflict
from vendostore.contract.fields import check_id, check_int
from vendostore.contract.threads import MessageRef
from vendostore.core.db import owner, rows, texts

_WRITE_TURN = """SELECT * FROM vendostore_write_turn(%(shard)s, %(subject)s, %(thread_id)s, %(ids)b,
    %(bodies)b, %(title)s, %(expected_tail)s, %(prune)s, %(batch_id)s, %(key)s, %(digest)s, %(request)s,
    %(holds_run)s)"""


def write_turn(
    subject: str,
    thread_id: str,
    ids: list[str],
    bodies: list[str],
    title: object,
    expected_tail: object,
    request_key: str | None,
    *,
    prune: bool = False,
    batch_id: str | None = None,
    key: str | None = None,
    holds_run: bool = False,
) -> list[MessageRef]:
    params = {
        **owner(subject),
        "request": request_key,
        "thread_id": check_id(thread_id, "thread_id"),
        "ids": texts(ids),
        "bodies": texts(bodies),
        "title": batches.clean_title(title),
        "expected_tail": None if expected_tail is None else check_int(expected_tail, "expected_tail", -1),
        "prune": prune,
        "holds_run": holds_run,
        "batch_id": batch_id,
        "key": key,
        "digest": key and hashlib.sha256("".join(bodies).encode()).hexdigest()[:32],
    }
    if not ids:
        return []
    outcome, seqs, revisions, first_batch_id = rows(_WRITE_TURN, params, binary=True)[0]
    refuse_foreign(outcome, thread_id)
    if outcome == "paused":
        raise run_paused(thread_id)
    if outcome == "wrong_tail":
        raise SeqConflict(f"Expected the tail at seq {expected_tail}, but it is at {seqs[0]}.", tail=seqs[0])
    if outcome == "key_reused":
        raise AlreadyExists(f"The idempotency key {key!r} was already used here, for other messages.")
    if first_batch_id != batch_id:
        ids = batches.minted_ids(first_batch_id, len(ids))
    return [
        MessageRef(id=row_id, seq=seq, revision=revision)
        for row_id, seq, revision in zip(ids, seqs, revisions, strict=True)
    ]
