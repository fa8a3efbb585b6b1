-- What a mirror at (_epoch, _version) needs to be current, from one snapshot. No row means no corpus.
-- The first row is the corpus. `current` is false if the mirror must not be used or filled: the corpus is over
-- _max_size, the snapshot is older than the mirror, or the transaction has written and may yet roll back.
-- An entry's key here is its position. `data` holds those of all entries if some were removed,
-- and `expired` those of the entries whose time has passed.
-- Then comes a row for each passage of each changed entry, with its vector as `data`, or one row for an entry that has none.
-- A restart, a failover or a restored dump can lose commits and so repeat versions. The epoch changes with
-- each, as it includes the server's start and the table's file. These and the transaction are read beside the
-- corpus's row, so that in a cluster they are those of its node.
-- Lock: none. Indexes: vendostore_entries_expiry, vendostore_entries_version, vendostore_entries_pkey, vendostore_passages_pkey.
CREATE FUNCTION vendostore_read_changes(
    _shard bigint, _subject text, _kind text, _name text, _epoch text, _version bigint, _max_size bigint
) RETURNS TABLE (
    key bigint, size bigint, data bytea, epoch text, version bigint, model text, width int, current boolean,
    start int, stop int, term_count int, terms text,
    public_id text, content text, metadata text, revision bigint, created_at timestamptz,
    updated_at timestamptz, ttl_seconds float8, payload text, expired bytea
) LANGUAGE plpgsql STABLE
SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _corpus bigint := vendostore_find_corpus(_shard, _subject, _kind, _name);
    _last_removal bigint;
    _has_written boolean;
    _now timestamptz := clock_timestamp();
BEGIN
    SELECT c.id, c.size,
        c.epoch::text || extract(epoch FROM pg_postmaster_start_time())
            || pg_relation_filenode('vendostore_corpora'::text::regclass),
        c.version, c.model, c.width, c.last_removal, pg_current_xact_id_if_assigned() IS NOT NULL
    INTO key, size, epoch, version, model, width, _last_removal, _has_written
    FROM vendostore_corpora c WHERE c.shard = _shard AND c.id = _corpus;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    IF epoch <> _epoch THEN
        _version := -1;
    END IF;
    current := size <= _max_size AND (version = _version OR (version > _version AND NOT _has_written));
    SELECT string_agg(int8send(due.position), '') INTO expired FROM (
        SELECT e.position FROM vendostore_entries e
        WHERE e.shard = _shard AND e.corpus_id = _corpus AND e.expires_at <= _now ORDER BY e.expires_at
    ) due;
    IF NOT current OR version = _version THEN
        RETURN NEXT;
        RETURN;
    END IF;

    IF _version >= 0 AND _last_removal > _version THEN
        SELECT coalesce(string_agg(int8send(e.position), ''), '') INTO data
        FROM vendostore_entries e WHERE e.shard = _shard AND e.corpus_id = _corpus;
    END IF;
    RETURN NEXT;

    RETURN QUERY
    SELECT e.position, p.size::bigint, vector_send(p.embedding),
        NULL::text, NULL::bigint, NULL::text, NULL::int, NULL::boolean,
        p.start, p.stop, p.term_count, p.terms,
        e.public_id::text, CASE WHEN p.position = 0 THEN e.content END, CASE WHEN p.position = 0 THEN e.metadata END,
        e.revision, e.created_at, e.updated_at, e.ttl_seconds, CASE WHEN p.position = 0 THEN e.payload END, NULL::bytea
    FROM vendostore_entries e
    LEFT JOIN LATERAL (
        SELECT * FROM vendostore_passages WHERE shard = _shard AND corpus_id = _corpus AND entry_id = e.id OFFSET 0
    ) p ON true
    WHERE e.shard = _shard AND e.corpus_id = _corpus AND e.version > _version
    ORDER BY e.version;
END
$$
