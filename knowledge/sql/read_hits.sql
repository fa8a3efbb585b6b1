-- The entries of the given passages. An edit replaces passages, so one that is still there is unchanged.
-- If several together are past max_bytes, they come without their content, which is then never fetched.
-- Lock: none. Indexes: the primary keys.
CREATE FUNCTION vendostore_read_hits(
    _shard bigint, _corpus bigint, _passages bigint[], _entry_positions bigint[], _max_bytes bigint
) RETURNS TABLE (
    passage bigint, size int, start int, stop int,
    public_id text, content text, metadata text, revision bigint, created_at timestamptz,
    updated_at timestamptz, ttl_seconds float8, payload text
) LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT p.id, e.size, p.start, p.stop, e.public_id::text,
        CASE WHEN count(*) OVER () = 1 OR sum(e.size) OVER () <= _max_bytes THEN e.content END,
        e.metadata, e.revision, e.created_at, e.updated_at, e.ttl_seconds,
        CASE WHEN count(*) OVER () = 1 OR sum(e.size) OVER () <= _max_bytes THEN e.payload END
    FROM unnest(_passages, _entry_positions) AS wanted (id, position),
        LATERAL (
            SELECT *, octet_length(stored.content) + octet_length(stored.metadata)
                + coalesce(octet_length(stored.payload), 0) AS size
            FROM vendostore_entries stored
            WHERE shard = _shard AND corpus_id = _corpus AND position = wanted.position OFFSET 0
        ) e,
        LATERAL (
            SELECT * FROM vendostore_passages
            WHERE shard = _shard AND corpus_id = _corpus AND entry_id = e.id AND id = wanted.id OFFSET 0
        ) p;
END
$$
