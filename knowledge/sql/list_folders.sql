-- The folders of the subject's live session that start with _prefix: what ids have before their first colon, with
-- the metadata of the first live entry. It leaps from folder to folder, so their sizes do not matter.
-- A row's place is the lowest id after its folder. Past the byte limit comes one last row with no metadata.
-- Lock: none. Index: vendostore_entries_id.
CREATE FUNCTION vendostore_list_folders(
    _shard bigint, _subject text, _session_id text, _prefix text, _after text, _limit bigint, _max_bytes bigint
) RETURNS TABLE (place text, metadata text, name text) LANGUAGE plpgsql STABLE
SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _corpus bigint := vendostore_find_corpus(_shard, _subject, 'session', _session_id);
    _now timestamptz := clock_timestamp();
    _id text;
    _bytes bigint := 0;
BEGIN
    place := greatest(_prefix COLLATE "C", _after);
    WHILE _limit > 0 LOOP
        SELECT e.public_id, e.metadata INTO _id, metadata FROM vendostore_entries e
        WHERE e.shard = _shard AND e.corpus_id = _corpus AND e.public_id >= place COLLATE "C"
            AND strpos(e.public_id, ':') > 0 AND (e.expires_at <= _now) IS NOT TRUE
        ORDER BY e.public_id LIMIT 1;
        name := split_part(_id, ':', 1);
        EXIT WHEN NOT FOUND OR NOT starts_with(name COLLATE "C", _prefix);
        -- The semicolon is the character after the colon.
        place := name || ';';
        IF _bytes > 0 AND _bytes + octet_length(metadata) > _max_bytes THEN
            metadata := NULL;
            _limit := 0;
        END IF;
        _bytes := _bytes + octet_length(metadata);
        _limit := _limit - 1;
        RETURN NEXT;
    END LOOP;
END
$$
