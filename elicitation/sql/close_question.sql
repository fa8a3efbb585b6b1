-- The first answer wins: returns the question only if this call closed it.
-- Lock: the session's row, then the question's. Index: the unique key.
CREATE FUNCTION vendostore_close_question(_subject text, _key uuid, _status text, _answer bytea, _actor text)
RETURNS SETOF vendostore_question LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM vendostore_lock_question(_subject, _key);
    RETURN QUERY
    UPDATE vendostore_question
    SET status = _status, answer = _answer, answered_by = _actor, resolved_at = clock_timestamp(),
        due_at = NULL, revision = revision + 1
    WHERE key = _key AND subject = _subject AND status = 'pending'
    RETURNING *;
END
$$
