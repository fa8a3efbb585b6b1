-- An entry's revision and content with the vector of its passages, if _model made the corpus's vectors.
-- Lock: none. Indexes: those of vendostore_find_entry, then vendostore_passages_pkey.
CREATE FUNCTION vendostore_find_own_vector(_shard bigint, _subject text, _session_id text, _id text, _model text)
RETURNS TABLE (revision bigint, content text, vector bytea) LANGUAGE plpgsql STABLE AS $$
DECLARE
    _entry record;
BEGIN
    SELECT * INTO _entry FROM vendostore_find_entry(_shard, _subject, 'session', _session_id, _id, NULL);
    PERFORM FROM vendostore_corpora c WHERE c.shard = _shard AND c.id = _entry.corpus_id AND c.model = _model;
    IF FOUND THEN
        RETURN QUERY SELECT _entry.revision, _entry.content, vector_send(p.embedding) FROM vendostore_passages p
        WHERE p.shard = _shard AND p.corpus_id = _entry.corpus_id AND p.entry_id = _entry.id AND p.position = 0;
    END IF;
END
$$
