-- The blobs _keys and all that they need, nearest first, without passing through the _known ones. It gives as many
-- as fit in _limit and _max_bytes, but at least one.
-- Lock: none. Index: the primary key.
CREATE FUNCTION vendostore_read_blobs(
    _shard bigint, _subject text, _thread_id text, _keys text[], _known text[], _limit bigint, _max_bytes bigint
) RETURNS TABLE (key text, data bytea, needs text) LANGUAGE plpgsql STABLE
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _key bigint := vendostore_live_thread(_shard, _subject, _thread_id);
    _bytes bigint;
BEGIN
    FOR key, data, needs IN
        WITH RECURSIVE wanted (key) AS (
            SELECT unnest(_keys) COLLATE "C"
            UNION
            SELECT needed.key FROM wanted, LATERAL (
                SELECT string_to_table(b.needs, ' ') COLLATE "C" AS key FROM vendostore_blobs b
                WHERE b.shard = _shard AND b.thread_id = _key AND b.key = wanted.key OFFSET 0
            ) needed WHERE needed.key <> ALL(_known)
        )
        SELECT wanted.key, found.data, found.needs FROM wanted, LATERAL (
            SELECT b.data, b.needs FROM vendostore_blobs b
            WHERE b.shard = _shard AND b.thread_id = _key AND b.key = wanted.key OFFSET 0
        ) found LIMIT _limit
    LOOP
        EXIT WHEN _bytes + octet_length(data) + octet_length(needs) > _max_bytes;
        _bytes := coalesce(_bytes, 0) + octet_length(data) + octet_length(needs);
        RETURN NEXT;
    END LOOP;
END
$$
