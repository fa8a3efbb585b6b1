-- Stores a question, or with _tool_input a parked call, under an id that was never used before.
-- An exclusive question takes its session's one slot, and cancels the holder if _replace allows.
-- Any verdict but 'stored' means that no question was written.
-- Lock: the used id, then the session's row. Index: vendostore_questions_slot.
CREATE FUNCTION vendostore_store_question(
    _shard bigint, _subject text, _session_name text, _key uuid, _public_id text, _prompt bytea, _tool_input bytea,
    _ttl_seconds float8, _expires_at timestamptz, _max_seconds float8, _replace boolean, _actor text,
    _exclusive boolean, _approver text, _thread_id text,
    OUT verdict text, OUT born timestamptz, OUT ends timestamptz
) LANGUAGE plpgsql AS $$
DECLARE
    _session bigint;
    _holder uuid;
    _thread_ends timestamptz;
    _question vendostore_questions;
BEGIN
    ends := coalesce(_expires_at, clock_timestamp() + make_interval(secs => _ttl_seconds));
    IF EXISTS (SELECT FROM vendostore_questions WHERE shard = _shard AND key = _key)
        OR EXISTS (SELECT FROM vendostore_unowned_question_ids WHERE key = _key) THEN
        verdict := 'used';
    ELSIF _expires_at <= clock_timestamp() THEN
        verdict := 'past';
    ELSIF _expires_at > clock_timestamp() + make_interval(secs => _max_seconds) THEN
        verdict := 'too_far';
    ELSE
        INSERT INTO vendostore_used_question_ids (shard, key, expires_at) VALUES (_shard, _key, ends)
        ON CONFLICT DO NOTHING;
        verdict := CASE WHEN FOUND THEN 'stored' ELSE 'used' END;
    END IF;
    IF verdict <> 'stored' THEN
        RETURN;
    END IF;

    _session := (vendostore_lock_session(_shard, _subject, _session_name, true)).session_key;
    IF _exclusive THEN
        SELECT key INTO _holder FROM vendostore_questions
        WHERE shard = _shard AND session_id = _session AND status = 'pending' AND exclusive;
    END IF;
    IF _holder IS NOT NULL THEN
        IF _replace THEN
            PERFORM FROM vendostore_close_question(_shard, _subject, _holder, 'cancel', _actor);
        ELSIF (SELECT status FROM vendostore_lock_question(_shard, _subject, _holder)) = 'pending' THEN
            DELETE FROM vendostore_used_question_ids WHERE shard = _shard AND key = _key;
            verdict := 'occupied';
            RETURN;
        END IF;
    END IF;

    born := clock_timestamp();
    ends := coalesce(_expires_at, born + make_interval(secs => _ttl_seconds));
    IF _thread_id IS NOT NULL AND to_regproc('vendostore_hook_thread_expiry') IS NOT NULL THEN
        _thread_ends := vendostore_hook_thread_expiry(_shard, _subject, _thread_id, NULL);
        -- An expired thread is an absent one, which may yet be made.
        _thread_ends := CASE WHEN _thread_ends > born THEN _thread_ends END;
    END IF;
    INSERT INTO vendostore_questions (
        shard, key, subject, public_id, session_id, session_name, is_call, exclusive, prompt, tool_input,
        approver, thread_name, thread_expires_at, created_at, expires_at, due_at
    ) VALUES (
        _shard, _key, _subject, _public_id, _session, _session_name, _tool_input IS NOT NULL, _exclusive, _prompt,
        _tool_input, _approver, _thread_id, _thread_ends, born, ends, least(ends, _thread_ends)
    ) RETURNING * INTO _question;
    PERFORM vendostore_note_event(_shard, _question, 'question.asked', 'pending');
END
$$
