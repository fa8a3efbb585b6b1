-- The first page of a subject's threads, latest activity first, with the snapshot that later pages keep to.
-- Lock: none. Index: vendostore_threads_recent.
SELECT t.public_id, t.title, t.metadata, t.revision, t.ttl_seconds, t.created_at, t.updated_at, t.expires_at,
    t.message_count, t.preview, t.updated_at::text AS place, t.id,
    pg_current_snapshot()::text, pg_current_xact_id_if_assigned()::text::bigint, statement_timestamp()::text,
    pg_postmaster_start_time()::text
FROM vendostore_threads t
WHERE t.shard = %(shard)s AND t.subject = %(subject)s
    AND (t.expires_at IS NULL OR t.expires_at > clock_timestamp()) AND {filter}
ORDER BY t.updated_at DESC, t.id DESC
LIMIT %(limit)s
