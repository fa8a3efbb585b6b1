"""A subject's threads by last activity, in pages that neither skip nor repeat while threads move."""

from threads.previews import make_previews
from threads.thread_fields import summary_fields
from vendostore.contract.fields import check_page_size
from vendostore.contract.filters import parse_filter
from vendostore.contract.threads import ListedThread
from vendostore.contract.values import Page
from vendostore.core.conf import conf
from vendostore.core.db import load_sql, owner, shard_of
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.db.filters import filter_sql
from vendostore.core.http.payloads import payload_rows

_LISTING = "threads.by_activity"
_POSITION = ("place", "key", "snapshot", "own_transaction", "began_at", "server")


def list_threads(subject: str, filter: object, limit: object, cursor: object) -> Page[ListedThread]:
    size = check_page_size(limit, "limit", conf())
    condition, params = filter_sql(parse_filter(filter, conf()), "t.metadata::jsonb")
    position = read_cursor(_LISTING, cursor) or {}
    sql = load_sql("threads", "list_more_threads" if position else "list_threads").format(filter=condition)
    found = payload_rows(sql, {**params, **position, **owner(subject), "limit": size + 1}, "metadata")

    page_bytes, next_cursor = 0, None
    for count, row in enumerate(found):
        page_bytes += len(row[2].encode())
        if count == size or (count and page_bytes > conf().max_page_bytes):
            # Only the first page's rows carry the snapshot.
            position.update(zip(_POSITION, found[count - 1][10:], strict=False))
            found, next_cursor = found[:count], make_cursor(_LISTING, position)
            break
    made = make_previews(shard_of(subject), {row[11]: row[6] for row in found if row[9] is None})
    items = [
        ListedThread(**summary_fields(*row[:8]), message_count=row[8], preview=made.get(row[11], row[9]))
        for row in found
    ]
    return Page(items=items, next_cursor=next_cursor)
