-- Removes the entries at these positions with their passages, and gives the session's new revision floor.
-- Lock: the caller holds the session's row and the corpus's. Index: vendostore_entries_pkey.
CREATE FUNCTION vendostore_drop_entries(
    _shard bigint, _session bigint, _corpus bigint, _positions bigint[], OUT new_floor bigint
) LANGUAGE plpgsql AS $$
DECLARE
    _fingerprint uuid := gen_random_uuid();
    _position bigint;
    _entry bigint;
    _freed bigint := 0;
BEGIN
    FOREACH _position IN ARRAY _positions LOOP
        DELETE FROM vendostore_entries WHERE shard = _shard AND corpus_id = _corpus AND position = _position
        RETURNING id INTO _entry;
        _freed := _freed + vendostore_remove_passages(_shard, _corpus, _entry);
    END LOOP;
    UPDATE vendostore_corpora SET version = version + 1, last_removal = version + 1, size = size - _freed
    WHERE shard = _shard AND id = _corpus;
    UPDATE vendostore_sessions SET fingerprint = _fingerprint, revision_floor = top_revision
    WHERE shard = _shard AND id = _session RETURNING revision_floor INTO new_floor;
END
$$
