-- Removes one entry's passages, and gives the size that they took.
-- Lock: the caller holds the corpus's row. Index: vendostore_passages_pkey.
CREATE FUNCTION vendostore_remove_passages(_shard bigint, _corpus bigint, _entry bigint, OUT freed bigint)
LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (
        DELETE FROM vendostore_passages WHERE shard = _shard AND corpus_id = _corpus AND entry_id = _entry RETURNING size
    )
    SELECT coalesce(sum(size), 0) INTO freed FROM gone;
END
$$
