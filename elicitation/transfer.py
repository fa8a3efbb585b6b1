"""Questions and parked calls in an export. They travel decrypted, so any deployment can take them."""

from datetime import UTC, datetime
from typing import Any, get_args

from elicitation import models
from elicitation.answers import check_answer
from elicitation.encryption import Envelope
from elicitation.prompts import check_placement, encode_prompt
from elicitation.restores import notice_restore
from elicitation.results import Result
from elicitation.store import encode_outcome
from elicitation.stored_question import key_of, run_state_of
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import (
    check_bool,
    check_choice,
    check_id,
    check_keys,
    check_name,
    check_text,
    storable,
)
from vendostore.contract.questions import Status
from vendostore.core.conf import conf
from vendostore.core.db import rows
from vendostore.core.transfer.exporting import each_row, live, owned
from vendostore.core.transfer.file_format import Transfer, Write, check_fields, check_hex, check_time, history
from vendostore.core.transfer.loading import Loading, Table
from vendostore.core.transfer.sessions import session_key

INTERRUPTED = "approved calls closed as interrupted, since they may have run after the export"
CANCELLED = "pending calls cancelled, since they ran here after the export"

_PROMPT = ("message", "mode", "requested_schema", "url", "tool_name")
_STATE = ("status", "answer_wiped", "answered_by", "revision", "created_at", "expires_at", "resolved_at")
_RUN = ("run_state", "lease", "lease_expires_at")
_RUN_STATES = ("unclaimed", "running", "finished", "interrupted", "withdrawn")
# Format 1 has none of these.
_NEWER = (
    *("approver", "thread_id", "thread_expires_at", "exclusive", "context", "input_schema"),
    *("reason", "edited_input", "person"),
)
_OUTCOME = ("success", "result", "error")

_EXPORT = f"""SELECT q.public_id AS id, q.session_name AS session,
    {", ".join(f"q.{name}" for name in _STATE)},
    CASE WHEN q.outcome IS NOT NULL THEN 'finished' ELSE coalesce(nullif(q.run_state, ''), 'unclaimed') END
        AS run_state,
    q.lease, q.approver, q.thread_name AS thread_id, q.thread_expires_at, q.exclusive, q.person,
    CASE WHEN q.run_state = 'running' THEN q.due_at END AS lease_expires_at,
    q.prompt, q.answer, q.reason, q.edited_input, q.outcome, q.tool_input
FROM vendostore_questions q JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
WHERE {owned("q")} AND {live("s")} ORDER BY q.created_at, q.id"""
_USE_ID = """INSERT INTO vendostore_used_question_ids AS used (shard, key, expires_at, claimed)
SELECT %(shard)s, %(key)s, %(expires_at)s, %(run_state)s NOT IN ('', 'withdrawn')
    OR EXISTS (SELECT FROM vendostore_unowned_question_ids WHERE key = %(key)s AND claimed)
ON CONFLICT (key, shard) DO UPDATE
SET expires_at = greatest(used.expires_at, excluded.expires_at), claimed = used.claimed OR excluded.claimed
RETURNING claimed"""


def _export(subject: str, write: Write) -> None:
    def decrypt(row: JsonObject) -> None:
        envelope = Envelope(subject, row["session"], row["id"])
        row.update(envelope.open("prompt", row.pop("prompt")))
        row["content"] = envelope.open("answer", row.pop("answer"))
        row.update({part: envelope.open(part, row[part]) for part in ("reason", "edited_input", "outcome")})
        # Left out once deleted, because null is an input too.
        if (tool_input := row.pop("tool_input")) is not None:
            row["tool_input"] = envelope.open("tool_input", tool_input)
        write("question", row)

    each_row(_EXPORT, subject, decrypt)


def _load(loading: Loading, record: JsonObject) -> None:
    check_fields(
        record, ("id", "session", *_PROMPT, *_STATE, "content", *_RUN, "outcome"), ("tool_input", *_NEWER)
    )
    record = {**dict.fromkeys(_NEWER), "exclusive": record["tool_name"] is None, **record}
    session = session_key(loading, record)
    envelope = Envelope(loading.subject, record["session"], check_id(record["id"], "id"))
    row = {
        "key": key_of(loading.subject, envelope.id),
        "subject": loading.subject,
        "public_id": envelope.id,
        "session_id": session,
        "session_name": envelope.session_id,
        **history(record),
        **_asked(record),
        **_answered(record),
        **_run(record),
    }
    _keep_from_running_again(loading, row)
    if row["status"] == "pending":
        row["due_at"] = min(row["expires_at"], row["thread_expires_at"] or row["expires_at"])
    elif row["status"] == "accept" and row["is_call"] and not row["run_state"]:
        row["due_at"] = row["thread_expires_at"]
    for part in ("prompt", "answer", "reason", "edited_input", "tool_input", "outcome"):
        if row[part] is not None:
            row[part] = "\\x" + envelope.seal(part, row[part]).hex()
    loading.insert(_QUESTIONS, row)


def _asked(record: JsonObject) -> dict[str, Any]:
    is_call, has_input = record["tool_name"] is not None, "tool_input" in record
    if is_call:
        check_name(record["tool_name"], "tool_name")
        check_choice(record["mode"], "mode", ("form",))
    if has_input != is_call and (has_input or record["status"] == "pending"):
        raise invalid("tool_input", "needs a tool_name, and a pending call must have one")
    expires_at = check_time(record, "expires_at")
    if record["status"] == "pending":
        seconds = (expires_at - check_time(record, "created_at")).total_seconds()
        conf().enforce("max_question_seconds", seconds, "expires_at")
    if not is_call:
        _require_null(record, "without a tool_name", "input_schema")
    placement = check_placement(record["approver"], record["thread_id"], record["exclusive"])
    if is_call and placement.exclusive:
        raise invalid("exclusive", "must be false in a parked call")
    if placement.thread_id is None:
        _require_null(record, "without a thread_id", "thread_expires_at")
    thread_ends = None if record["thread_expires_at"] is None else check_time(record, "thread_expires_at")
    return {
        "is_call": is_call,
        "exclusive": placement.exclusive,
        "approver": placement.approver,
        "thread_name": placement.thread_id,
        "thread_expires_at": thread_ends,
        "prompt": encode_prompt(*(record[name] for name in (*_PROMPT, "context", "input_schema"))),
        "tool_input": codec.encode(record["tool_input"], "tool_input", conf()) if has_input else None,
        "expires_at": expires_at,
    }


def _answered(record: JsonObject) -> dict[str, Any]:
    status, content = check_choice(record["status"], "status", get_args(Status)), record["content"]
    wiped, actor = check_bool(record["answer_wiped"], "answer_wiped"), record["answered_by"]
    if status == "pending":
        _require_null(record, "while the status is pending", "resolved_at", "answered_by", "person")
    if wiped and status in ("pending", "expired"):
        raise invalid("answer_wiped", "must be false when there was no answer")
    if wiped or status in ("pending", "expired"):
        _require_null(record, "when the answer is wiped or was never given", "content", "reason")
    if wiped or status != "accept" or record["input_schema"] is None:
        _require_null(record, "unless a call with an input_schema was accepted", "edited_input")
    reason = None if record["reason"] is None else check_text(record["reason"], "reason")
    parts = Result(status, content, reason, record["edited_input"]).encoded()
    if record["edited_input"] is not None:
        check_answer(record["edited_input"], record["input_schema"], "edited_input")
    if status == "accept" and not wiped:
        check_answer(content, record["requested_schema"])
    return {
        "status": status,
        **parts,
        "person": None if record["person"] is None else check_name(record["person"], "person"),
        "answer_wiped": wiped,
        "answered_by": None if actor is None else storable(check_text(actor, "answered_by")),
        "resolved_at": None if status == "pending" else check_time(record, "resolved_at"),
    }


def _run(record: JsonObject) -> dict[str, Any]:
    state = check_choice(record["run_state"], "run_state", _RUN_STATES)
    if state == "unclaimed":
        _require_null(record, "while the call is unclaimed", "lease")
    elif record["status"] != "accept" or record["tool_name"] is None:
        raise invalid("run_state", "must be unclaimed, except in an accepted call")
    if state != "running":
        _require_null(record, "unless the call is running", "lease_expires_at")
    outcome = None
    if state == "finished":
        outcome = encode_outcome(**check_keys(record["outcome"], "outcome", _OUTCOME, _OUTCOME))
        state = run_state_of(record["outcome"])
    else:
        _require_null(record, "unless the call is finished", "outcome")
    return {
        "run_state": "" if state == "unclaimed" else state,
        "lease": None if record["lease"] is None else check_hex(record, "lease", 32),
        "due_at": check_time(record, "lease_expires_at") if state == "running" else None,
        "outcome": outcome,
    }


def _require_null(record: JsonObject, when: str, *fields: str) -> None:
    for field in fields:
        if record[field] is not None:
            raise invalid(field, f"must be null {when}")


def _keep_from_running_again(loading: Loading, row: dict[str, Any]) -> None:
    """The file shows a call as it stood at the export. It may have run since, here or where it came from."""
    claimed_here = rows(_USE_ID, {**row, "shard": loading.shard})[0][0]
    if row["run_state"] or row["tool_input"] is None or row["answer_wiped"]:
        return
    if row["status"] == "accept" and (claimed_here or not loading.resume_approved):
        row.update(run_state="interrupted", revision=row["revision"] + 1)
        loading.changes[INTERRUPTED] += 1
    elif row["status"] == "pending" and claimed_here:
        row.update(status="cancel", resolved_at=datetime.now(UTC), due_at=None, revision=row["revision"] + 1)
        loading.changes[CANCELLED] += 1


_QUESTIONS = Table(
    model=models.Question,
    identity=("public_id",),
    conflict="the id {public_id!r} is taken, or the session {session_name!r} already has a pending question.",
    # Or a call that the import lets run would later pass for one from before a restore.
    before=lambda *_: notice_restore(),
)

transfer = Transfer(export=_export, loaders={"question": _load})
