-- A toolset's revision and its tools' definitions, in order, from one snapshot. No row if it is absent.
-- Lock: none. Indexes: vendostore_toolsets_name, vendostore_entries_pkey.
CREATE FUNCTION vendostore_read_toolset(_shard bigint, _subject text, _name text)
RETURNS TABLE (revision bigint, definitions text[]) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT t.revision, ARRAY(
        SELECT e.metadata FROM vendostore_entries e
        WHERE e.shard = _shard
            AND e.corpus_id = (SELECT c.id FROM vendostore_corpora c WHERE c.shard = _shard AND c.toolset_id = t.id)
        ORDER BY e.position
    )
    FROM vendostore_toolsets t WHERE t.shard = _shard AND t.subject = _subject AND t.name = _name;
END
$$
