-- Gives the entries _entry_keys new passages, and keeps the corpus's size, model and epoch true.
-- Those in _indexed_before may have old ones. _owners holds, for each passage, its entry's place in _entry_keys.
-- Lock: the caller holds the corpus's row. Index: vendostore_passages_pkey.
CREATE FUNCTION vendostore_replace_passages(
    _shard bigint, _corpus bigint, _entry_keys bigint[], _indexed_before bigint[], _model text, _width int,
    _owners int[], _positions int[], _starts int[], _stops int[], _sizes int[], _term_counts int[], _terms text[],
    _vectors vector[]
) RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _added bigint := (SELECT coalesce(sum(size), 0) FROM unnest(_sizes) size);
    _epoch uuid := gen_random_uuid();
    _freed bigint := 0;
    _entry bigint;
BEGIN
    -- One by one: for a list, a plan made while the table was small would walk all of the corpus's passages.
    FOREACH _entry IN ARRAY _indexed_before LOOP
        _freed := _freed + vendostore_remove_passages(_shard, _corpus, _entry);
    END LOOP;

    INSERT INTO vendostore_passages (shard, corpus_id, entry_id, position, start, stop, size, term_count, terms, embedding)
    SELECT _shard, _corpus, _entry_keys[p.owner], p.position, p.start, p.stop, p.size, p.term_count, p.terms,
        p.embedding
    FROM unnest(_owners, _positions, _starts, _stops, _sizes, _term_counts, _terms, _vectors)
        AS p (owner, position, start, stop, size, term_count, terms, embedding);

    IF FOUND THEN
        UPDATE vendostore_corpora SET model = _model, width = _width, epoch = _epoch
        WHERE shard = _shard AND id = _corpus AND (model, width) <> (_model, _width);
    END IF;
    UPDATE vendostore_corpora SET size = size - _freed + _added WHERE shard = _shard AND id = _corpus;
END
$$
