-- Returns a question of a live session, settled.
-- Lock: none, unless it is due. Index: vendostore_questions_key.
CREATE FUNCTION vendostore_find_question(_shard bigint, _subject text, _key uuid)
RETURNS SETOF vendostore_questions LANGUAGE plpgsql AS $$
DECLARE
    _due boolean;
BEGIN
    SELECT q.due_at <= clock_timestamp() INTO _due
    FROM vendostore_questions q JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
    WHERE q.shard = _shard AND q.key = _key AND q.subject = _subject
      AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp());
    IF NOT FOUND THEN
        RETURN;
    ELSIF _due THEN
        PERFORM vendostore_settle_question(_shard, _key);
    END IF;
    RETURN QUERY SELECT * FROM vendostore_questions WHERE shard = _shard AND key = _key;
END
$$
