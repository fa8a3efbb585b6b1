-- Returns a question of a live session, settled and locked until the transaction ends.
-- Lock: the session's row, then the question's. Index: the unique key.
CREATE FUNCTION vendostore_lock_question(_subject text, _key uuid)
RETURNS SETOF vendostore_question LANGUAGE plpgsql AS $$
BEGIN
    PERFORM vendostore_lock_session(_subject, session_name, false)
    FROM vendostore_question WHERE key = _key AND subject = _subject;
    IF FOUND THEN
        PERFORM vendostore_settle_question(_key);
        RETURN QUERY SELECT * FROM vendostore_question WHERE key = _key FOR NO KEY UPDATE;
    END IF;
END
$$
