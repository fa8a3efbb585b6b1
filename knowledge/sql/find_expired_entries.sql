-- The positions of up to _limit of a corpus's expired entries, among _ids if given. NULL if there are none.
-- Lock: none. Index: vendostore_entries_expiry.
CREATE FUNCTION vendostore_find_expired_entries(_shard bigint, _corpus bigint, _ids text[], _limit int)
RETURNS bigint[] LANGUAGE plpgsql STABLE SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _now timestamptz := clock_timestamp();
BEGIN
    RETURN (
        SELECT array_agg(position) FROM (
            SELECT position FROM vendostore_entries
            WHERE shard = _shard AND corpus_id = _corpus AND expires_at <= _now
                AND (_ids IS NULL OR public_id = ANY(_ids))
            ORDER BY expires_at LIMIT _limit
        ) due
    );
END
$$
