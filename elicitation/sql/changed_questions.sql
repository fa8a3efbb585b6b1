-- The re-check of a process's waiters: returns, settled, each question that is not at the given revision.
-- One that is gone with its session comes back with nothing but its key.
-- It never waits for a lock, since that would hold up every waiter: a locked row is left for the next call.
-- Lock: the rows that are due. Index: the unique key. The plan is pinned, so a nudged read skips planning.
CREATE FUNCTION vendostore_changed_questions(_keys uuid[], _revisions bigint[])
RETURNS SETOF vendostore_question LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_mergejoin = off
SET enable_hashjoin = off SET jit = off AS $$
DECLARE
    _now timestamptz := clock_timestamp();
    _changed record;
    _gone vendostore_question;
BEGIN
    FOR _changed IN
        SELECT w.key, q.session_id, q.due_at <= _now AS due, s.expires_at <= _now AS session_expired
        FROM unnest(_keys, _revisions) AS w (key, revision)
        LEFT JOIN vendostore_question q ON q.key = w.key
        LEFT JOIN vendostore_session s ON s.id = q.session_id
        WHERE CASE
            WHEN q.key IS NULL THEN EXISTS (SELECT FROM vendostore_used_question_id u WHERE u.key = w.key)
            ELSE q.revision <> w.revision OR q.due_at <= _now OR s.expires_at <= _now
        END
    LOOP
        _gone.key := _changed.key;
        IF _changed.session_id IS NULL THEN
            RETURN NEXT _gone;
        ELSIF _changed.session_expired THEN
            -- A writer that holds the session is about to extend it.
            PERFORM FROM vendostore_session
            WHERE id = _changed.session_id AND expires_at <= _now FOR SHARE SKIP LOCKED;
            IF FOUND THEN
                RETURN NEXT _gone;
            END IF;
        ELSE
            IF _changed.due THEN
                PERFORM vendostore_settle_question(key) FROM (
                    SELECT key FROM vendostore_question WHERE key = _changed.key FOR NO KEY UPDATE SKIP LOCKED
                ) AS unlocked;
            END IF;
            RETURN QUERY SELECT * FROM vendostore_question WHERE key = _changed.key;
        END IF;
    END LOOP;
END
$$
