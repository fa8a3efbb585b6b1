"""Pages of questions, for one subject or several. The caller has checked who may see them."""

from collections.abc import Sequence
from typing import Any

from elicitation.stored_question import COLUMNS, StoredQuestion
from vendostore.contract.fields import check_bool, check_choice, check_id, check_page_size
from vendostore.contract.questions import Question
from vendostore.contract.values import Page
from vendostore.core.conf import conf
from vendostore.core.db import borrowing, load_sql, owner, rows, shard_of
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.http.payloads import payload_rows

STATUS_FILTERS = {
    "pending": "q.status = 'pending' AND q.due_at > statement_timestamp()",
    "closed": "q.status <> 'pending'",
    **{status: f"q.status = '{status}'" for status in ("accept", "decline", "cancel", "expired")},
}
_RESUMABLE = "q.status = 'accept' AND q.run_state = '' AND q.tool_input IS NOT NULL AND NOT q.answer_wiped"
_DUE = """SELECT shard, key FROM vendostore_questions q
    WHERE {owned} AND due_at <= statement_timestamp() ORDER BY id"""
_COUNT = """SELECT count(*) FROM vendostore_questions q
    JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
    WHERE {owned} AND {status} AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp())"""
_SETTLE = """SELECT vendostore_settle_question(shard, key)
    FROM unnest(%(shards)s::bigint[], %(keys)s::uuid[]) AS due (shard, key)"""


@borrowing
def count_pending(subjects: Sequence[str]) -> int:
    owned, owners = ownership("q", subjects)
    return int(rows(_COUNT.format(owned=owned, status=STATUS_FILTERS["pending"]), owners)[0][0])


@borrowing
def list_questions(
    subjects: Sequence[str] | None,
    *,
    status: str | None = None,
    session_id: str | None = None,
    resumable: bool = False,
    newest_first: bool = False,
    limit: int | None = None,
    cursor: str | None = None,
) -> Page[Question]:
    """As `Elicitation.list`, over `subjects`. None means every subject."""
    direction = "DESC" if check_bool(newest_first, "newest_first") else "ASC"
    listing = f"questions.by_time.{direction}"
    owned, owners = ownership("q", subjects)
    made, key = read_cursor(listing, cursor) or (None, None)
    params = {
        **owners,
        "session_id": session_id,
        "made": made,
        "key": key,
        "size": check_page_size(limit, "limit", conf()),
        "max_bytes": conf().max_page_bytes,
    }
    conditions = [owned]
    if status is not None:
        conditions.append(STATUS_FILTERS[check_choice(status, "status", STATUS_FILTERS)])
    if session_id is not None:
        check_id(session_id, "session_id")
        conditions += [ownership("s", subjects)[0], "s.public_id = %(session_id)s"]
    if check_bool(resumable, "resumable"):
        conditions.append(_RESUMABLE)
    if cursor is not None:
        conditions.append(
            f"(q.created_at, q.id) {'<' if newest_first else '>'} (%(made)s::timestamptz, %(key)s)"
        )

    if not resumable and status in (None, "closed", "expired"):
        _settle(owned, owners)
    sql = load_sql("elicitation", "list_questions").format(
        columns=COLUMNS, conditions=" AND ".join(conditions), direction=direction
    )
    page = payload_rows(sql, params, "prompt", "answer")
    more = bool(page) and page[0][2] > len(page)
    return Page(
        items=[StoredQuestion(*row[3:]).question() for row in page],
        next_cursor=make_cursor(listing, page[-1][:2]) if more else None,
    )


def ownership(table: str, subjects: Sequence[str] | None) -> tuple[str, dict[str, Any]]:
    """A condition that keeps to these subjects' rows, and its parameters."""
    if subjects is None:
        return "true", {}
    if len(subjects) == 1:
        # Only a plain equality lets the index give the rows in order, and a cluster ask one node.
        return f"{table}.shard = %(shard)s AND {table}.subject = %(subject)s", owner(subjects[0])
    params = {"shards": list(map(shard_of, subjects)), "subjects": list(subjects)}
    return (
        f"{table}.shard = ANY(%(shards)s::bigint[]) AND {table}.subject = ANY(%(subjects)s::text[])",
        params,
    )


def _settle(owned: str, owners: dict[str, Any]) -> None:
    """Settle what a list is about to report, in an order that keeps two lists from deadlocking."""
    if due := rows(_DUE.format(owned=owned), owners):
        rows(_SETTLE, {"shards": [row[0] for row in due], "keys": [row[1] for row in due]})
