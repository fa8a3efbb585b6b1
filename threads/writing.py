"""Writing a batch of messages in one round trip."""

import hashlib
import json

from threads import batches
from threads.locks import no_such_thread, refuse_foreign, run_paused
from vendostore.contract.errors import AlreadyExists, RevisionConflict, SeqConflict
from vendostore.contract.fields import check_bool, check_id, check_int, check_object
from vendostore.contract.threads import MessageRef
from vendostore.core.conf import conf
from vendostore.core.db import owner, rows, texts

_WRITE_TURN = """SELECT * FROM vendostore_write_turn(%(shard)s, %(subject)s, %(thread_id)s, %(ids)b,
    %(bodies)b, %(title)s, %(expected_tail)s, %(prune)s, %(batch_id)s, %(key)s, %(digest)s, %(request)s,
    %(holds_run)s, %(must_exist)s, %(expected_revisions)s)"""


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
    must_exist: object = False,
    expected_revisions: object = None,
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
        "must_exist": check_bool(must_exist, "must_exist"),
        "expected_revisions": None if expected_revisions is None else _encode_guards(expected_revisions),
        "batch_id": batch_id,
        "key": key,
        "digest": key and hashlib.sha256("".join(bodies).encode()).hexdigest()[:32],
    }
    # A run's write counts as activity, and keeps its guards, even with no messages.
    if not ids and not holds_run:
        return []
    outcome, seqs, revisions, first_batch_id = rows(_WRITE_TURN, params, binary=True)[0]
    refuse_foreign(outcome, thread_id)
    if outcome == "absent":
        raise no_such_thread(thread_id)
    if outcome == "wrong_revision":
        found = "does not exist" if revisions[0] is None else f"is at revision {revisions[0]}"
        raise RevisionConflict(
            f"The message {first_batch_id!r} {found}, which is not as expected. Read it again.",
            id=first_batch_id,
            revision=revisions[0],
        )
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
        for row_id, seq, revision in zip(ids, seqs or (), revisions or (), strict=True)
    ]


def _encode_guards(given: object) -> str:
    guards = check_object(given, "expected_revisions")
    conf().enforce("max_batch_items", len(guards), "expected_revisions")
    for id, revision in guards.items():
        check_id(id, "a key of expected_revisions")
        if revision is not None:
            check_int(revision, f"expected_revisions.{id}", 1)
    return json.dumps(guards)
