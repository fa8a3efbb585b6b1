-- The first live entry of each identity in the subject's live session, in write order.
-- Past the byte limit comes one last row that holds only its position.
-- Lock: none. Indexes: vendostore_entries_pkey, vendostore_entries_identity. Only the latter gives the inner
-- order; any other would read the whole corpus again for each entry.
CREATE FUNCTION vendostore_list_artifacts(
    _shard bigint, _subject text, _session_id text, _after bigint, _limit bigint, _max_bytes bigint
) RETURNS TABLE ("position" bigint, metadata text, created_at timestamptz)
LANGUAGE plpgsql STABLE SET enable_sort = off SET enable_incremental_sort = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _corpus bigint := vendostore_find_corpus(_shard, _subject, 'session', _session_id);
    _bytes bigint := 0;
    _now timestamptz := clock_timestamp();
BEGIN
    FOR "position", metadata, created_at IN
        SELECT e.position, e.metadata, e.created_at FROM vendostore_entries e
        WHERE e.shard = _shard AND e.corpus_id = _corpus AND e.position > _after AND e.identity_digest IS NOT NULL
        AND (e.expires_at <= _now) IS NOT TRUE AND (
            SELECT earlier.id FROM vendostore_entries earlier
            WHERE earlier.shard = _shard AND earlier.corpus_id = _corpus AND earlier.position < e.position
                AND earlier.identity_digest BETWEEN e.identity_digest AND e.identity_digest
                AND (earlier.expires_at <= _now) IS NOT TRUE
            ORDER BY earlier.identity_digest, earlier.version LIMIT 1
        ) IS NULL
        ORDER BY e.position LIMIT _limit
    LOOP
        IF _bytes > 0 AND _bytes + octet_length(metadata) > _max_bytes THEN
            metadata := NULL;
            RETURN NEXT;
            RETURN;
        END IF;
        _bytes := _bytes + octet_length(metadata);
        RETURN NEXT;
    END LOOP;
END
$$
