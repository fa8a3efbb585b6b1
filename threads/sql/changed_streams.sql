-- Of open streams with the _sizes last seen, those that have grown, closed or gone (a null size), by their place in
-- the arrays. What was added comes along if it is at most _max_bytes.
-- Lock: none. Index: the primary key.
CREATE FUNCTION vendostore_changed_streams(_shards bigint[], _keys bigint[], _sizes bigint[], _max_bytes bigint)
RETURNS TABLE (place bigint, size bigint, closed boolean, data bytea)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT seen.place, live.size, live.closed, CASE WHEN live.size - seen.size BETWEEN 1 AND _max_bytes
        THEN vendostore_join_chunks(seen.shard, seen.key, seen.size, live.size) END
    FROM unnest(_shards, _keys, _sizes) WITH ORDINALITY AS seen (shard, key, size, place)
    LEFT JOIN LATERAL (
        SELECT s.size, s.closed FROM vendostore_streams s
        WHERE s.shard = seen.shard AND s.id = seen.key AND (s.expires_at IS NULL OR s.expires_at > now())
        OFFSET 0
    ) live ON true
    WHERE live.size IS DISTINCT FROM seen.size OR live.closed;
END
$$
