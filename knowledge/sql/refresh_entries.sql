-- Starts the lifetimes of these live entries again. Their versions stay, so no mirror has to catch up.
-- Lock: the session's row. Indexes: vendostore_entries_id, vendostore_entries_pkey.
CREATE FUNCTION vendostore_refresh_entries(_shard bigint, _subject text, _session_id text, _ids text[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _id text;
    _entry record;
    _expires_at timestamptz;
BEGIN
    PERFORM vendostore_lock_session(_shard, _subject, _session_id, false);
    FOREACH _id IN ARRAY _ids LOOP
        SELECT corpus_id, position, ttl_seconds INTO _entry
        FROM vendostore_find_entry(_shard, _subject, 'session', _session_id, _id, NULL);
        CONTINUE WHEN _entry.ttl_seconds IS NULL;
        _expires_at := clock_timestamp() + make_interval(secs => _entry.ttl_seconds);
        UPDATE vendostore_entries SET expires_at = _expires_at
        WHERE shard = _shard AND corpus_id = _entry.corpus_id AND position = _entry.position;
    END LOOP;
END
$$
