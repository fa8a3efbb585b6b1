-- The entries of the given passages. An edit replaces passages, so one that is still there is unchanged.
-- If several together are past max_bytes, they come without their content, which is then never fetched.
-- Lock: none. Indexes: the primary keys.
SELECT id, size, start, stop, public_id,
    CASE WHEN count(*) OVER () = 1 OR sum(size) OVER () <= %(max_bytes)s THEN content END,
    metadata, revision, created_at
FROM (
    SELECT p.id, p.start, p.stop, e.public_id, e.content, e.metadata, e.revision, e.created_at,
        octet_length(e.content) + octet_length(e.metadata) AS size
    FROM vendostore_passages p JOIN vendostore_entries e ON e.shard = p.shard AND e.id = p.entry_id
    WHERE p.shard = %(shard)s AND p.id = ANY(%(passages)s::bigint[])
) AS hits
