"""Pages of questions, for one subject or several. The caller has checked who may see them."""

from collections.abc import Sequence

from elicitation.records import COLUMNS, Record
from vendostore.contract.fields import check_bool, check_choice, check_id, check_page_size
from vendostore.contract.questions import Question
from vendostore.contract.values import Page
from vendostore.core.conf import conf
from vendostore.core.cursors import make_cursor, read_cursor
from vendostore.core.database import borrowing, load_sql, rows

STATUS_FILTERS = {
    "pending": "q.status = 'pending' AND q.due_at > statement_timestamp()",
    "closed": "q.status <> 'pending'",
    **{status: f"q.status = '{status}'" for status in ("accept", "decline", "cancel", "expired")},
}
_RESUMABLE = "q.status = 'accept' AND q.run_state = '' AND q.tool_input IS NOT NULL AND NOT q.answer_wiped"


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
    listing = f"questions.{direction}"
    params = {
        "subjects": list(subjects or ()),
        "session_id": session_id,
        "after": read_cursor(listing, cursor),
        "size": check_page_size(limit, "limit", conf()),
        "max_bytes": conf().max_page_bytes,
    }
    owned = _ownership("q", subjects)
    conditions = [owned]
    if status is not None:
        conditions.append(STATUS_FILTERS[check_choice(status, "status", STATUS_FILTERS)])
    if session_id is not None:
        check_id(session_id, "session_id")
        conditions += [_ownership("s", subjects), "s.public_id = %(session_id)s"]
    if check_bool(resumable, "resumable"):
        conditions.append(_RESUMABLE)
    if cursor is not None:
        conditions.append("q.id < %(after)s" if newest_first else "q.id > %(after)s")

    if not resumable and status in (None, "closed", "expired"):
        rows(load_sql("elicitation", "settle_listed").format(owned=owned), params)
    sql = load_sql("elicitation", "list_questions").format(
        columns=COLUMNS, conditions=" AND ".join(conditions), direction=direction
    )
    page = rows(sql, params, binary=True)
    more = bool(page) and page[0][1] > len(page)
    return Page(
        items=[Record(*row[2:]).question() for row in page],
        next_cursor=make_cursor(listing, page[-1][0]) if more else None,
    )


def _ownership(table: str, subjects: Sequence[str] | None) -> str:
    if subjects is None:
        return "true"
    # Only a plain equality lets the index give the rows in order.
    return f"{table}.subject = " + (
        "(%(subjects)s::text[])[1]" if len(subjects) == 1 else "ANY(%(subjects)s::text[])"
    )
