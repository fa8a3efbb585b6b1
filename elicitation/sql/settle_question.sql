-- Writes what time alone has decided: a pending question expires, a lapsed lease interrupts its call, and the end
-- of its thread withdraws a question that is pending, or accepted and unclaimed.
-- Whoever first sees that calls this before reporting it, so no slow answer can commit afterwards.
-- Lock: the question's row, if it is due. Index: vendostore_questions_key.
CREATE FUNCTION vendostore_settle_question(_shard bigint, _key uuid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _now timestamptz := clock_timestamp();
    _question vendostore_questions;
    _thread_ends timestamptz;
    _due_at timestamptz;
    _status text;
BEGIN
    -- IS TRUE keeps the planner off the index of all that is due.
    SELECT * INTO _question FROM vendostore_questions
    WHERE shard = _shard AND key = _key AND (due_at <= _now) IS TRUE FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN;
    ELSIF _question.run_state = 'running' THEN
        PERFORM vendostore_end_call(_shard, _key, 'interrupted', NULL);
        RETURN;
    END IF;

    _thread_ends := _question.thread_expires_at;
    IF _thread_ends <= _now AND to_regproc('vendostore_hook_thread_expiry') IS NOT NULL THEN
        -- Each write to a thread puts its expiry off, and tells nobody.
        _thread_ends := vendostore_hook_thread_expiry(_shard, _question.subject, _question.thread_name, _thread_ends);
    END IF;
    _due_at := least(_thread_ends, CASE _question.status WHEN 'pending' THEN _question.expires_at END);

    IF (_due_at <= _now) IS NOT TRUE THEN
        UPDATE vendostore_questions SET thread_expires_at = _thread_ends, due_at = _due_at
        WHERE shard = _shard AND key = _key;
    ELSIF _question.status = 'accept' THEN
        PERFORM vendostore_end_call(_shard, _key, 'withdrawn', NULL);
    ELSE
        _status := CASE _due_at WHEN _question.expires_at THEN 'expired' ELSE 'cancel' END;
        UPDATE vendostore_questions SET status = _status, resolved_at = _due_at, due_at = NULL, revision = revision + 1
        WHERE shard = _shard AND key = _key;
        PERFORM vendostore_note_event(_shard, _question, 'question.closed', _status);
    END IF;
END
$$
