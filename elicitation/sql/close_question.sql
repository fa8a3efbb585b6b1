-- The first answer wins: returns the question only if this call closed it.
-- Lock: the session's row, then the question's. Index: vendostore_questions_key.
CREATE FUNCTION vendostore_close_question(
    _shard bigint, _subject text, _key uuid, _status text, _answer bytea, _actor text
) RETURNS SETOF vendostore_questions LANGUAGE plpgsql AS $$
DECLARE
    _now timestamptz;
BEGIN
    PERFORM FROM vendostore_lock_question(_shard, _subject, _key);
    _now := clock_timestamp();
    RETURN QUERY
    UPDATE vendostore_questions
    SET status = _status, answer = _answer, answered_by = _actor, resolved_at = _now,
        due_at = NULL, revision = revision + 1
    WHERE shard = _shard AND key = _key AND subject = _subject AND status = 'pending'
    RETURNING *;
END
$$
