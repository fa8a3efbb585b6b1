-- Writes what time alone has decided: a pending question expires, a lapsed lease interrupts its call.
-- Whoever first sees that calls this before reporting it, so no slow answer can commit afterwards.
-- Lock: the question's row, if it is due. Index: the unique key.
CREATE FUNCTION vendostore_settle_question(_key uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE vendostore_question
    SET status = CASE status WHEN 'pending' THEN 'expired' ELSE status END,
        run_state = CASE run_state WHEN 'running' THEN 'interrupted' ELSE run_state END,
        resolved_at = coalesce(resolved_at, expires_at),
        due_at = NULL,
        revision = revision + 1
    WHERE key = _key AND due_at <= clock_timestamp();
END
$$
