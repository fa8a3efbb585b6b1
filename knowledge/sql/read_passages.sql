-- A toolset's passages, if they were embedded by this model, for a new catalogue to use again.
-- Lock: none. Indexes: vendostore_entries_pkey, vendostore_passages_pkey.
CREATE FUNCTION vendostore_read_passages(_shard bigint, _subject text, _name text, _model text)
RETURNS TABLE (name text, content text, start int, stop int, terms text, vector bytea) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _corpus bigint := vendostore_find_corpus(_shard, _subject, 'toolset', _name);
BEGIN
    PERFORM FROM vendostore_corpora c WHERE c.shard = _shard AND c.id = _corpus AND c.model = _model;
    IF FOUND THEN
        RETURN QUERY
        SELECT e.public_id::text, CASE WHEN p.position = 0 THEN e.content END, p.start, p.stop, p.terms,
            vector_send(p.embedding)
        FROM vendostore_entries e, LATERAL (
            SELECT * FROM vendostore_passages WHERE shard = _shard AND corpus_id = _corpus AND entry_id = e.id OFFSET 0
        ) p
        WHERE e.shard = _shard AND e.corpus_id = _corpus
        ORDER BY e.position, p.position;
    END IF;
END
$$
