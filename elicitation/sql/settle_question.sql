-- Writes what time alone has decided: a pending question expires, a lapsed lease interrupts its call.
-- Whoever first sees that calls this before reporting it, so no slow answer can commit afterwards.
-- Lock: the question's row, if it is due. Index: vendostore_questions_key.
CREATE FUNCTION vendostore_settle_question(_shard bigint, _key uuid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _now timestamptz := clock_timestamp();
BEGIN
    -- IS TRUE keeps the planner off the index of all that is due.
    UPDATE vendostore_questions
    SET status = CASE WHEN status = 'pending' THEN 'expired' ELSE status END,
        run_state = CASE WHEN run_state = 'running' THEN 'interrupted' ELSE run_state END,
        resolved_at = coalesce(resolved_at, expires_at),
        due_at = NULL,
        revision = revision + 1
    WHERE shard = _shard AND key = _key AND (due_at <= _now) IS TRUE;
END
$$
