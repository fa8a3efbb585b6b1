-- Writes a batch of entries with their passages, whole, and gives their revisions in order: to a toolset's corpus
-- or, with no _corpus_key, to a session's, which it creates if need be. A second try of _request writes nothing,
-- and gets the first one's revisions and seed.
-- If it would mix vectors of two models, or put others in place of the caller's own (_own_model), it writes nothing,
-- and gives the model that is there instead.
-- An expired entry is removed first, so its id starts afresh.
-- Versions are taken under the lock, so they rise in commit order and a mirror misses none.
-- Lock: the request, the corpus's owner, then the corpus's row. Index: vendostore_entries_id.
CREATE FUNCTION vendostore_write_entries(
    _shard bigint, _subject text, _session_id text, _corpus_key bigint, _request uuid, INOUT seed text, _own_model text,
    _ids text[], _contents text[], _metadata text[], _digests text[], _indexed int[], _payloads text[], _ttls text[],
    _model text, _width int, _owners int[], _positions int[], _starts int[], _stops int[], _sizes int[],
    _term_counts int[], _terms text[], _vectors vector[],
    OUT revisions bigint[], OUT stored_model text, OUT stored_width int
) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _fingerprint uuid := gen_random_uuid();
    _session bigint;
    _floor bigint := 0;
    _top bigint;
    _corpus record;
    _written record;
    _replaceable text[] := _ids;
    _keys bigint[];
    _expired bigint[];
    _now timestamptz;
    _edited bigint[] := '{}';
BEGIN
    IF _request IS NOT NULL THEN
        SELECT * INTO seed, revisions FROM vendostore_begin_request(_shard, _request, seed);
    END IF;
    IF revisions IS NOT NULL THEN
        RETURN;
    END IF;

    IF _corpus_key IS NULL THEN
        SELECT s.session_key, s.revision_floor INTO _session, _floor
        FROM vendostore_lock_session(_shard, _subject, _session_id, true) s;
        SELECT id INTO _corpus_key FROM vendostore_corpora WHERE shard = _shard AND session_id = _session;
        IF NOT FOUND THEN
            INSERT INTO vendostore_corpora (shard, session_id) VALUES (_shard, _session) RETURNING id INTO _corpus_key;
        END IF;
    END IF;
    SELECT model, width, version INTO _corpus FROM vendostore_corpora
    WHERE shard = _shard AND id = _corpus_key FOR NO KEY UPDATE;
    _now := clock_timestamp();
    _expired := vendostore_find_expired_entries(_shard, _corpus_key, _ids, NULL);
    IF _expired IS NOT NULL THEN
        _floor := vendostore_drop_entries(_shard, _session, _corpus_key, _expired);
        SELECT model, width, version INTO _corpus FROM vendostore_corpora WHERE shard = _shard AND id = _corpus_key;
    END IF;

    IF cardinality(_owners) > 0 AND (_corpus.model, _corpus.width) <> (_model, _width) THEN
        IF _corpus.model = _own_model AND _model <> _own_model THEN
            _replaceable := '{}';
        END IF;
        SELECT _corpus.model, _corpus.width INTO stored_model, stored_width FROM vendostore_entries e
        WHERE e.shard = _shard AND e.corpus_id = _corpus_key AND e.public_id <> ALL(_replaceable)
            AND EXISTS (
                SELECT FROM vendostore_passages p
                WHERE p.shard = _shard AND p.corpus_id = _corpus_key AND p.entry_id = e.id OFFSET 0
            )
        LIMIT 1;
    END IF;

    IF stored_model IS NULL THEN
        FOR _written IN
            INSERT INTO vendostore_entries AS e
                (shard, corpus_id, public_id, position, version, revision, content, metadata, identity_digest, indexed,
                created_at, updated_at, payload, ttl_seconds, expires_at)
            SELECT _shard, _corpus_key, n.id, _corpus.version + n.place, _corpus.version + n.place, _floor + 1,
                n.content, n.metadata, n.digest, n.indexed = 1,
                _now, _now, n.payload, n.ttl, _now + make_interval(secs => n.ttl)
            FROM unnest(_ids, _contents, _metadata, _digests, _indexed, _payloads, _ttls::float8[])
                WITH ORDINALITY AS n (id, content, metadata, digest, indexed, payload, ttl, place)
            ON CONFLICT (corpus_id, public_id, shard) WHERE public_id IS NOT NULL DO UPDATE SET
                revision = e.revision + 1, version = excluded.version, content = excluded.content,
                metadata = excluded.metadata, identity_digest = excluded.identity_digest, indexed = excluded.indexed,
                updated_at = excluded.updated_at, payload = excluded.payload, ttl_seconds = excluded.ttl_seconds,
                expires_at = excluded.expires_at
            RETURNING e.id, e.position, e.version, e.revision
        LOOP
            _keys[_written.version - _corpus.version] := _written.id;
            revisions[_written.version - _corpus.version] := _written.revision;
            _top := greatest(_top, _written.revision);
            IF _written.position < _written.version THEN
                _edited := array_append(_edited, _written.id);
            END IF;
        END LOOP;

        PERFORM vendostore_replace_passages(
            _shard, _corpus_key, _keys, _edited, _model, _width, _owners, _positions, _starts, _stops, _sizes,
            _term_counts, _terms, _vectors
        );
        UPDATE vendostore_corpora SET version = version + cardinality(_ids) WHERE shard = _shard AND id = _corpus_key;
        UPDATE vendostore_sessions SET fingerprint = _fingerprint, top_revision = greatest(top_revision, _top)
        WHERE shard = _shard AND id = _session;
    END IF;

    IF _request IS NOT NULL THEN
        PERFORM vendostore_end_request(_shard, _request, revisions);
    END IF;
END
$$
