-- The re-check of a process's followers: when each of these live threads was last written to.
-- Lock: none. Index: vendostore_threads_id.
SELECT w.number, greatest(t.updated_at, t.changes_since)
FROM unnest(%(shards)s::bigint[], %(subjects)b::text[], %(ids)b::text[])
    WITH ORDINALITY AS w (shard, subject, id, number)
JOIN vendostore_threads t ON t.shard = w.shard AND t.public_id = w.id AND t.subject || '' = w.subject
WHERE t.expires_at IS NULL OR t.expires_at > statement_timestamp()
