-- The live entry with the given id or, with none, the one last written with the given identity digest.
-- Lock: none. Index: vendostore_entries_id or vendostore_entries_identity.
CREATE FUNCTION vendostore_find_entry(_shard bigint, _subject text, _kind text, _name text, _id text, _digest text)
RETURNS SETOF vendostore_entries LANGUAGE plpgsql STABLE
SET enable_sort = off SET enable_incremental_sort = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _corpus bigint := vendostore_find_corpus(_shard, _subject, _kind, _name);
    _now timestamptz := clock_timestamp();
BEGIN
    IF _id IS NOT NULL THEN
        RETURN QUERY SELECT * FROM vendostore_entries
        WHERE shard = _shard AND corpus_id = _corpus AND public_id BETWEEN _id AND _id
            AND (expires_at <= _now) IS NOT TRUE
        ORDER BY public_id LIMIT 1;
    ELSE
        RETURN QUERY SELECT * FROM vendostore_entries
        WHERE shard = _shard AND corpus_id = _corpus AND identity_digest BETWEEN _digest AND _digest
            AND (expires_at <= _now) IS NOT TRUE
        ORDER BY identity_digest DESC, version DESC LIMIT 1;
    END IF;
END
$$
