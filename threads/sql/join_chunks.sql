-- The chunks that end after byte _after and by byte _through, as one value. Null if there are none.
-- Lock: none. Index: the primary key.
CREATE FUNCTION vendostore_join_chunks(_shard bigint, _stream_key bigint, _after bigint, _through bigint)
RETURNS bytea LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT string_agg(c.data, '' ORDER BY c.reaches) FROM vendostore_stream_chunks c
        WHERE c.shard = _shard AND c.stream_id = _stream_key AND c.reaches > _after AND c.reaches <= _through
    );
END
$$
