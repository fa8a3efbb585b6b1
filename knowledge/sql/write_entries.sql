-- Writes a batch of entries with their passages, whole, and gives their revisions in order.
-- If that would mix vectors of two models it writes nothing, and gives the model that is there instead.
-- Versions are taken under the lock, so they rise in commit order and a mirror misses none.
-- Lock: the corpus's row, after its owner's. Index: vendostore_entry_id.
CREATE FUNCTION vendostore_write_entries(
    _corpus_key bigint, _ids text[], _contents text[], _metadata text[], _digests text[], _indexed int[],
    _model text, _width int, _owners int[], _positions int[], _starts int[], _stops int[], _sizes int[],
    _term_counts int[], _terms text[], _vectors vector[],
    OUT revisions bigint[], OUT stored_model text, OUT stored_width int
) LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _corpus vendostore_corpus;
    _keys bigint[];
BEGIN
    SELECT * INTO _corpus FROM vendostore_corpus WHERE id = _corpus_key FOR NO KEY UPDATE;

    IF cardinality(_owners) > 0 AND (_corpus.model, _corpus.width) <> (_model, _width) THEN
        PERFORM FROM vendostore_entry e
        WHERE e.corpus_id = _corpus_key AND e.public_id <> ALL(_ids)
            AND EXISTS (SELECT FROM vendostore_passage p WHERE p.entry_id = e.id OFFSET 0)
        LIMIT 1;
        IF FOUND THEN
            stored_model := _corpus.model;
            stored_width := _corpus.width;
            RETURN;
        END IF;
    END IF;

    WITH written AS (
        INSERT INTO vendostore_entry AS e
            (corpus_id, public_id, version, content, metadata, identity_digest, indexed)
        SELECT _corpus_key, n.id, _corpus.version + n.place, n.content, n.metadata, n.digest, n.indexed = 1
        FROM unnest(_ids, _contents, _metadata, _digests, _indexed)
            WITH ORDINALITY AS n (id, content, metadata, digest, indexed, place)
        ON CONFLICT (corpus_id, public_id) DO UPDATE SET
            revision = e.revision + 1, version = excluded.version, content = excluded.content,
            metadata = excluded.metadata, identity_digest = excluded.identity_digest, indexed = excluded.indexed
        RETURNING e.id, e.version, e.revision
    )
    SELECT array_agg(id ORDER BY version), array_agg(revision ORDER BY version) INTO _keys, revisions FROM written;

    PERFORM vendostore_replace_passages(
        _corpus_key, _keys, _model, _width, _owners, _positions, _starts, _stops, _sizes, _term_counts, _terms, _vectors
    );
    UPDATE vendostore_corpus SET version = version + cardinality(_ids) WHERE id = _corpus_key;
    UPDATE vendostore_session SET fingerprint = gen_random_uuid() WHERE id = _corpus.session_id;
END
$$
