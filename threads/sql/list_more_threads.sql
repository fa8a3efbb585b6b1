-- A later page, in the order of the first page's snapshot: a thread written to since then keeps the place it had,
-- so none is skipped or repeated. Time alone would misjudge a write that was under way at the first page.
-- Time does decide where the snapshot cannot: for the first page's own transaction, and for writes on another
-- server or after a restart, whose transactions are numbered apart.
-- Lock: none. Indexes: vendostore_activities_since, vendostore_threads_recent.
WITH moved AS MATERIALIZED (
    SELECT thread_key, min(previous_at) AS place FROM (
        SELECT thread_key, previous_at FROM vendostore_activities
        WHERE shard = %(shard)s AND subject = %(subject)s AND server_started_at = %(server)s::timestamptz
            AND transaction_id >= pg_snapshot_xmin(%(snapshot)s::pg_snapshot)::text::bigint
            AND CASE WHEN transaction_id = %(own_transaction)s::bigint THEN happened_at > %(began_at)s::timestamptz
                ELSE NOT pg_visible_in_snapshot(transaction_id::text::xid8, %(snapshot)s::pg_snapshot) END
        UNION ALL
        SELECT thread_key, previous_at FROM vendostore_activities
        WHERE shard = %(shard)s AND subject = %(subject)s AND pg_postmaster_start_time() <> %(server)s::timestamptz
            AND server_started_at <> %(server)s::timestamptz AND happened_at > %(began_at)s::timestamptz
    ) unseen
    GROUP BY thread_key
), listed AS NOT MATERIALIZED (
    SELECT * FROM vendostore_threads t
    WHERE t.shard = %(shard)s AND t.subject = %(subject)s
        AND (t.expires_at IS NULL OR t.expires_at > clock_timestamp()) AND {filter}
)
SELECT public_id, title, metadata, revision, ttl_seconds, created_at, updated_at, expires_at,
    message_count, preview, place::text, id
FROM (
    (
        SELECT listed.*, updated_at AS place FROM listed
        WHERE (updated_at, id) < (%(place)s::timestamptz, %(key)s::bigint) AND id NOT IN (SELECT thread_key FROM moved)
        ORDER BY updated_at DESC, id DESC LIMIT %(limit)s
    )
    UNION ALL
    SELECT listed.*, moved.place FROM moved JOIN listed ON listed.id = moved.thread_key
    WHERE (moved.place, listed.id) < (%(place)s::timestamptz, %(key)s::bigint)
) page
ORDER BY page.place DESC, id DESC
LIMIT %(limit)s
