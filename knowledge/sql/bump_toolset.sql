-- Raises a toolset's revision or creates it, from its tombstone, and gives it a new, empty corpus.
-- `previous` is the revision that it had, or NULL.
-- Lock: the toolset's row. Indexes: vendostore_toolsets_name, vendostore_corpora_toolset.
CREATE FUNCTION vendostore_bump_toolset(
    _shard bigint, _subject text, _name text, OUT corpus_key bigint, OUT previous bigint, OUT revision bigint
) LANGUAGE plpgsql AS $$
DECLARE
    _key bigint;
    _past record;
BEGIN
    INSERT INTO vendostore_toolsets AS t (shard, subject, name) VALUES (_shard, _subject, _name)
    ON CONFLICT (subject, name, shard) WHERE subject IS NOT NULL DO UPDATE SET revision = t.revision + 1
    RETURNING t.id, t.revision INTO _key, revision;
    previous := nullif(revision - 1, 0);
    IF previous IS NULL THEN
        _past := vendostore_take_tombstone(_shard, _subject, 'toolset', _name);
        revision := _past.revision + 1;
        UPDATE vendostore_toolsets SET revision = _past.revision + 1 WHERE shard = _shard AND id = _key;
    END IF;

    DELETE FROM vendostore_corpora WHERE shard = _shard AND toolset_id = _key;
    INSERT INTO vendostore_corpora (shard, toolset_id) VALUES (_shard, _key) RETURNING id INTO corpus_key;
END
$$
