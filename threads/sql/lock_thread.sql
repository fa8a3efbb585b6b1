-- Locks the subject's live thread until the transaction ends. An expired thread is removed first, whoever's it was.
-- outcome: 'locked', 'created' (only with _create, and from its tombstone), 'absent' or 'foreign'.
-- Lock: the thread's row, never another subject's live one. Indexes: vendostore_threads_id, the owners' key.
CREATE FUNCTION vendostore_lock_thread(
    _shard bigint, _subject text, _public_id text, _create boolean,
    OUT outcome text, OUT thread_key bigint, OUT next_seq bigint, OUT revision_floor bigint, OUT top_revision bigint
) LANGUAGE plpgsql AS $$
DECLARE
    _expires_at timestamptz;
    _holding_shard bigint;
    _holder text;
    _past record;
BEGIN
    LOOP
        -- The || keeps the planner off the listing's index, which holds all of the subject's threads.
        SELECT t.id, t.next_seq, t.revision_floor, t.top_revision, t.expires_at
        INTO thread_key, next_seq, revision_floor, top_revision, _expires_at FROM vendostore_threads t
        WHERE t.shard = _shard AND t.public_id = _public_id AND t.subject || '' = _subject FOR NO KEY UPDATE;
        IF FOUND AND (_expires_at IS NULL OR _expires_at > clock_timestamp()) THEN
            outcome := 'locked';
            RETURN;
        END IF;
        thread_key := NULL;

        SELECT o.shard INTO _holding_shard FROM vendostore_thread_owners o WHERE o.public_id = _public_id;
        IF FOUND THEN
            PERFORM vendostore_remove_expired_thread(_holding_shard, _public_id);
            SELECT t.subject INTO _holder FROM vendostore_threads t
            WHERE t.shard = _holding_shard AND t.public_id = _public_id;
            CONTINUE WHEN _holder = _subject;
            IF FOUND THEN
                outcome := 'foreign';
                RETURN;
            END IF;
        END IF;
        IF NOT _create THEN
            outcome := 'absent';
            RETURN;
        END IF;

        INSERT INTO vendostore_thread_owners (public_id, shard) VALUES (_public_id, _shard) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            CONTINUE WHEN _holding_shard IS NULL;
            -- An owner with no thread, as after a DELETE by hand. The id stays that shard's.
            SELECT o.shard INTO _holding_shard FROM vendostore_thread_owners o WHERE o.public_id = _public_id FOR SHARE;
            CONTINUE WHEN NOT FOUND;
            IF _holding_shard <> _shard THEN
                outcome := 'foreign';
                RETURN;
            END IF;
        END IF;

        _past := vendostore_take_tombstone(_shard, _subject, 'thread', _public_id);
        _expires_at := clock_timestamp() + make_interval(secs => _past.ttl_seconds);
        INSERT INTO vendostore_threads AS t
            (shard, subject, public_id, revision, next_seq, revision_floor, top_revision, ttl_seconds, expires_at)
        VALUES (
            _shard, _subject, _public_id, _past.revision + 1, _past.next_seq, _past.top_revision, _past.top_revision,
            _past.ttl_seconds, _expires_at
        ) ON CONFLICT DO NOTHING
        RETURNING t.id, t.next_seq, t.revision_floor, t.top_revision
        INTO thread_key, next_seq, revision_floor, top_revision;
        IF FOUND THEN
            PERFORM vendostore_announce_thread_end(_shard, _subject, _public_id, _expires_at);
            outcome := 'created';
            RETURN;
        END IF;
    END LOOP;
END
$$
