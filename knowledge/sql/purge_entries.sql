-- Removes a batch of expired entries from each of these sessions, whose own lifetimes stay as they are.
-- Lock: the caller holds the sessions' rows; then each corpus's. Index: vendostore_corpora_session.
CREATE FUNCTION vendostore_purge_entries(_shard bigint, _sessions bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _session bigint;
    _corpus bigint;
    _expired bigint[];
BEGIN
    FOREACH _session IN ARRAY _sessions LOOP
        SELECT id INTO _corpus FROM vendostore_corpora WHERE shard = _shard AND session_id = _session FOR NO KEY UPDATE;
        _expired := vendostore_find_expired_entries(_shard, _corpus, NULL, 1000);
        IF _expired IS NOT NULL THEN
            PERFORM vendostore_drop_entries(_shard, _session, _corpus, _expired);
        END IF;
    END LOOP;
END
$$
