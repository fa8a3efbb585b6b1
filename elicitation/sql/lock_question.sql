-- Returns a question of a live session, settled and locked until the transaction ends.
-- Lock: the session's row, then the question's. Index: vendostore_questions_key.
CREATE FUNCTION vendostore_lock_question(_shard bigint, _subject text, _key uuid)
RETURNS SETOF vendostore_questions LANGUAGE plpgsql AS $$
DECLARE
    _session_name text;
BEGIN
    SELECT session_name INTO _session_name FROM vendostore_questions
    WHERE shard = _shard AND key = _key AND subject = _subject;
    IF FOUND THEN
        PERFORM vendostore_lock_session(_shard, _subject, _session_name, false);
        PERFORM vendostore_settle_question(_shard, _key);
        RETURN QUERY SELECT * FROM vendostore_questions WHERE shard = _shard AND key = _key FOR NO KEY UPDATE;
    END IF;
END
$$
