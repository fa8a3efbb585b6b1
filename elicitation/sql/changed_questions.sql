-- The re-check of a process's waiters: returns, settled, each question that is not at the given revision.
-- One that is gone with its session comes back with nothing but its shard and key.
-- It never waits for a lock, since that would hold up every waiter: a locked row is left for the next call.
-- Lock: the rows that are due. Index: vendostore_questions_key. The plan is pinned, so a nudged read skips planning.
CREATE FUNCTION vendostore_changed_questions(_shards bigint[], _keys uuid[], _revisions bigint[])
RETURNS SETOF vendostore_questions LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_mergejoin = off
SET enable_hashjoin = off SET jit = off AS $$
DECLARE
    _now timestamptz := clock_timestamp();
    _changed record;
    _gone vendostore_questions;
    _absent_shards bigint[];
    _absent_keys uuid[];
BEGIN
    FOR _changed IN
        SELECT w.shard, w.key, q.session_id, q.due_at <= _now AS due, s.expires_at <= _now AS session_expired
        FROM unnest(_shards, _keys, _revisions) AS w (shard, key, revision)
        LEFT JOIN vendostore_questions q ON q.shard = w.shard AND q.key = w.key
        LEFT JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
        WHERE q.key IS NULL OR q.revision <> w.revision OR q.due_at <= _now OR s.expires_at <= _now
    LOOP
        _gone.shard := _changed.shard;
        _gone.key := _changed.key;
        IF _changed.session_id IS NULL THEN
            _absent_shards := array_append(_absent_shards, _changed.shard);
            _absent_keys := array_append(_absent_keys, _changed.key);
        ELSIF _changed.session_expired THEN
            -- A writer that holds the session is about to extend it.
            PERFORM FROM vendostore_sessions
            WHERE shard = _changed.shard AND id = _changed.session_id AND expires_at <= _now FOR SHARE SKIP LOCKED;
            IF FOUND THEN
                RETURN NEXT _gone;
            END IF;
        ELSE
            IF _changed.due THEN
                PERFORM vendostore_settle_if_free(_changed.shard, _changed.key);
            END IF;
            RETURN QUERY SELECT * FROM vendostore_questions WHERE shard = _changed.shard AND key = _changed.key;
        END IF;
    END LOOP;

    -- Most of the absent have yet to be asked, and one look at their ids rules those out.
    IF _absent_keys IS NOT NULL THEN
        FOR _gone.shard, _gone.key IN
            SELECT w.shard, w.key FROM unnest(_absent_shards, _absent_keys) AS w (shard, key)
            LEFT JOIN vendostore_used_question_ids used ON used.shard = w.shard AND used.key = w.key
            LEFT JOIN vendostore_unowned_question_ids unowned ON unowned.key = w.key
            WHERE used.key IS NOT NULL OR unowned.key IS NOT NULL
        LOOP
            IF vendostore_is_deleted_question(_gone.shard, _gone.key) THEN
                RETURN NEXT _gone;
            END IF;
        END LOOP;
    END IF;
END
$$
