"""A subject's threads by last activity, in pages that neither skip nor repeat while threads move."""

from threads.thread_fields import summary_fields
from vendostore.contract.fields import check_page_size
from vendostore.contract.filters import parse_filter
from vendostore.contract.threads import ThreadSummary
from vendostore.contract.values import Page
from vendostore.core.conf import conf
from vendostore.core.db import load_sql, owner
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.db.filters import filter_sql
from vendostore.core.http.payloads import payload_rows

_LISTING = "threads.by_activity"
_POSITION = ("place", "key", "snapshot", "own_transaction", "began_at", "server")


def list_threads(subject: str, filter: object, limit: object, cursor: object) -> Page[ThreadSummary]:
    size = check_page_size(limit, "limit", conf())
    condition, params = filter_sql(parse_filter(filter, conf()), "t.metadata::jsonb")
    position = read_cursor(_LISTING, cursor) or {}
    sql = load_sql("threads", "list_more_threads" if position else "list_threads").format(filter=condition)
    found = payload_rows(sql, {**params, **position, **owner(subject), "limit": size + 1}, "metadata")

    items: list[ThreadSummary] = []
    page_bytes = 0
    for row in found:
        page_bytes += len(row[2].encode())
        if len(items) == size or (items and page_bytes > conf().max_page_bytes):
            # Only the first page's rows carry the snapshot.
            position.update(zip(_POSITION, found[len(items) - 1][8:], strict=False))
            return Page(items=items, next_cursor=make_cursor(_LISTING, position))
        items.append(ThreadSummary(**summary_fields(*row[:8])))
    return Page(items=items)
