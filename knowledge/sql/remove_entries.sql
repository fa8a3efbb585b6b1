-- Removes one entry of the subject's session or, with no _entry_id, all of them. Creates nothing.
-- Lock: the session's row, then the corpus's. Index: vendostore_entry_id.
CREATE FUNCTION vendostore_remove_entries(_subject text, _session_id text, _entry_id text)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    _session bigint := vendostore_lock_session(_subject, _session_id, false);
    _corpus bigint;
    _entry bigint;
BEGIN
    SELECT id INTO _corpus FROM vendostore_corpus WHERE session_id = _session FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    IF _entry_id IS NULL THEN
        DELETE FROM vendostore_corpus WHERE id = _corpus;
    ELSE
        SELECT id INTO _entry FROM vendostore_entry WHERE corpus_id = _corpus AND public_id = _entry_id;
        IF NOT FOUND THEN
            RETURN;
        END IF;
        UPDATE vendostore_corpus SET
            version = version + 1,
            last_removal = version + 1,
            size = size - (SELECT coalesce(sum(p.size), 0) FROM vendostore_passage p WHERE p.entry_id = _entry)
        WHERE id = _corpus;
        DELETE FROM vendostore_entry WHERE id = _entry;
    END IF;
    UPDATE vendostore_session SET fingerprint = gen_random_uuid() WHERE id = _session;
END
$$
