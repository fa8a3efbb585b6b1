-- The key of a session's corpus, for a write. Creates the session and the corpus if need be.
-- Lock: the session's row. Index: the corpus's unique one on session_id.
CREATE FUNCTION vendostore_lock_corpus(_subject text, _session_id text)
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    _session bigint := vendostore_lock_session(_subject, _session_id);
    _key bigint;
BEGIN
    SELECT id INTO _key FROM vendostore_corpus WHERE session_id = _session;
    IF NOT FOUND THEN
        INSERT INTO vendostore_corpus (session_id) VALUES (_session) RETURNING id INTO _key;
    END IF;
    RETURN _key;
END
$$
