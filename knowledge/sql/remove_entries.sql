-- Removes one entry of the subject's session or, with no _entry_id, all of them. Creates nothing.
-- Lock: the session's row, then the corpus's. Index: vendostore_entries_id.
CREATE FUNCTION vendostore_remove_entries(_shard bigint, _subject text, _session_id text, _entry_id text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _session bigint := (vendostore_lock_session(_shard, _subject, _session_id, false)).session_key;
    _fingerprint uuid := gen_random_uuid();
    _corpus bigint;
    _entry record;
BEGIN
    SELECT id INTO _corpus FROM vendostore_corpora WHERE shard = _shard AND session_id = _session FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    IF _entry_id IS NULL THEN
        DELETE FROM vendostore_corpora WHERE shard = _shard AND id = _corpus;
        UPDATE vendostore_sessions SET fingerprint = _fingerprint, revision_floor = top_revision
        WHERE shard = _shard AND id = _session;
    ELSE
        SELECT position INTO _entry
        FROM vendostore_find_entry(_shard, _subject, 'session', _session_id, _entry_id, NULL);
        IF NOT FOUND THEN
            RETURN;
        END IF;
        PERFORM vendostore_drop_entries(_shard, _session, _corpus, ARRAY[_entry.position]);
    END IF;
END
$$
