-- An entry's revision and content with the vector of its passages, if _model made the corpus's vectors.
-- Lock: none. Indexes: those of vendostore_find_entry, then vendostore_passages_entry.
CREATE FUNCTION vendostore_find_own_vector(_shard bigint, _subject text, _session_id text, _id text, _model text)
RETURNS TABLE (revision bigint, content text, vector bytea) LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    _entry record;
BEGIN
    SELECT e.id, e.corpus_id INTO _entry FROM vendostore_find_entry(_shard, _subject, 'session', _session_id, _id, NULL) e;
    PERFORM FROM vendostore_corpora c WHERE c.shard = _shard AND c.id = _entry.corpus_id AND c.model = _model;
    IF FOUND THEN
        RETURN QUERY SELECT e.revision, e.content, vector_send(p.embedding)
        FROM vendostore_entries e JOIN vendostore_passages p ON p.shard = e.shard AND p.entry_id = e.id
        WHERE e.shard = _shard AND e.id = _entry.id AND p.position = 0;
    END IF;
END
$$
