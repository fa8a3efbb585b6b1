"""Pages of questions, for one subject or several. The caller has checked who may see them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from elicitation.stored_question import COLUMNS, StoredQuestion
from vendostore.contract.fields import check_bool, check_choice, check_id, check_page_size
from vendostore.contract.questions import Question
from vendostore.contract.values import Page
from vendostore.core.conf import conf
from vendostore.core.db import borrowing, load_sql, owner, rows
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.http.payloads import payload_rows

STATUS_FILTERS = {
    "pending": "q.status = 'pending' AND q.due_at IS NOT NULL AND q.expires_at > statement_timestamp()",
    "closed": "q.status <> 'pending'",
    **{status: f"q.status = '{status}'" for status in ("accept", "decline", "cancel", "expired")},
}
RESUMABLE = "q.status = 'accept' AND q.run_state = '' AND q.tool_input IS NOT NULL AND NOT q.answer_wiped"
# The + 0 keeps the planner from walking the whole primary key.
_DUE = """SELECT shard, key FROM vendostore_questions q
    WHERE {whose} AND due_at <= statement_timestamp() ORDER BY id + 0"""
_COUNT = """SELECT count(*) FROM vendostore_questions q
    JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
    WHERE {whose} AND {status} AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp())"""
_SHORT_INPUT = "CASE WHEN octet_length({0}) <= %(max_input_bytes)s THEN {0} END AS {0}"
_SETTLE = """SELECT vendostore_settle_question(shard, key)
    FROM unnest(%(shards)s::bigint[], %(keys)s::uuid[]) AS due (shard, key)"""


class Whose(NamedTuple):
    """Conditions that keep to some subjects' questions `q` and sessions `s`, and their parameters."""

    questions: str
    params: dict[str, Any]
    sessions: str = "true"


class Listed(NamedTuple):
    record: StoredQuestion
    # Sealed, by column, if they were asked for. None for one that is absent or too long.
    inputs: dict[str, bytes | None]
    listing: str
    position: tuple[Any, ...]

    @property
    def cursor(self) -> str:
        """Goes on after this question."""
        return make_cursor(self.listing, self.position)


EVERYONES = Whose("true", {})


def owned_by(subject: str) -> Whose:
    owned = "{0}.shard = %(shard)s AND {0}.subject = %(subject)s"
    return Whose(owned.format("q"), owner(subject), owned.format("s"))


def in_inboxes_of(subjects: Sequence[str]) -> Whose:
    """What is in these subjects' inboxes: the questions put to them, and their own that have no approver."""
    if len(subjects) == 1:
        # Only a plain equality lets the index give the rows in order.
        return Whose("coalesce(q.approver, q.subject) = %(subject)s", {"subject": subjects[0]})
    return Whose("coalesce(q.approver, q.subject) = ANY(%(subjects)s::text[])", {"subjects": list(subjects)})


def assigned_to(subject: str) -> Whose:
    inbox = in_inboxes_of([subject])
    return Whose(f"{inbox.questions} AND q.approver IS NOT NULL", inbox.params)


@borrowing
def count_pending(whose: Whose) -> int:
    return int(
        rows(_COUNT.format(whose=whose.questions, status=STATUS_FILTERS["pending"]), whose.params)[0][0]
    )


@borrowing
def list_questions(whose: Whose, **options: Any) -> Page[Question]:
    """As `Elicitation.list`, with the options of `list_stored`."""
    page = list_stored(whose, **options)
    return Page(items=[each.record.question() for each in page.items], next_cursor=page.next_cursor)


@borrowing
def list_stored(
    whose: Whose,
    *,
    status: str | None = None,
    session_id: str | None = None,
    resumable: bool = False,
    newest_first: bool = False,
    limit: int | None = None,
    cursor: str | None = None,
    max_input_bytes: int | None = None,
) -> Page[Listed]:
    """A page of questions, still encrypted. With `max_input_bytes`, the inputs up to that size come too."""
    direction = "DESC" if check_bool(newest_first, "newest_first") else "ASC"
    listing = f"questions.by_time.{direction}"
    made, key = read_cursor(listing, cursor) or (None, None)
    params = {
        **whose.params,
        "session_id": session_id,
        "made": made,
        "key": key,
        "size": check_page_size(limit, "limit", conf()),
        "max_bytes": conf().max_page_bytes,
        "max_input_bytes": max_input_bytes,
    }
    conditions = [whose.questions]
    if status is not None:
        conditions.append(STATUS_FILTERS[check_choice(status, "status", STATUS_FILTERS)])
    if session_id is not None:
        check_id(session_id, "session_id")
        conditions += [whose.sessions, "s.public_id = %(session_id)s"]
    if check_bool(resumable, "resumable"):
        conditions.append(RESUMABLE)
    if cursor is not None:
        conditions.append(
            f"(q.created_at, q.id) {'<' if newest_first else '>'} (%(made)s::timestamptz, %(key)s)"
        )

    settle_due(whose)
    inputs = ("tool_input", "edited_input") if max_input_bytes else ()
    columns = ", ".join([*map(_SHORT_INPUT.format, inputs), COLUMNS])
    sql = load_sql("elicitation", "list_questions").format(
        columns=columns, conditions=" AND ".join(conditions), direction=direction
    )
    page = payload_rows(sql, params, "prompt", "answer", "reason", *inputs)
    items = [
        Listed(
            StoredQuestion(*row[3 + len(inputs) :]),
            dict(zip(inputs, row[3:], strict=False)),
            listing,
            row[:2],
        )
        for row in page
    ]
    more = bool(page) and page[0][2] > len(page)
    return Page(items=items, next_cursor=items[-1].cursor if more else None)


def settle_due(whose: Whose) -> None:
    """Write what time has decided, in an order that keeps two callers from deadlocking."""
    if due := rows(_DUE.format(whose=whose.questions), whose.params):
        rows(_SETTLE, {"shards": [row[0] for row in due], "keys": [row[1] for row in due]})
