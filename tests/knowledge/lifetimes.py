"""Moving entries' lifetimes, so that no test has to wait for one."""

from vendostore.core.db import borrowing, owner, rows


@borrowing
def age(subject, seconds):
    sql = "UPDATE vendostore_entries SET expires_at = expires_at - make_interval(secs => %(by)s)"
    rows(f"{sql} WHERE shard = %(shard)s RETURNING id", {**owner(subject), "by": seconds})


@borrowing
def seconds_left(subject):
    """Of every stored entry, the expired included, in the order of first writing."""
    sql = "SELECT extract(epoch FROM expires_at - now()) FROM vendostore_entries"
    return [left for (left,) in rows(f"{sql} WHERE shard = %(shard)s ORDER BY position", owner(subject))]
