-- Returns a question of a live session, settled.
-- Lock: none, unless it is due. Index: the unique key.
CREATE FUNCTION vendostore_find_question(_subject text, _key uuid)
RETURNS SETOF vendostore_question LANGUAGE plpgsql AS $$
DECLARE
    _due boolean;
BEGIN
    SELECT q.due_at <= clock_timestamp() INTO _due
    FROM vendostore_question q JOIN vendostore_session s ON s.id = q.session_id
    WHERE q.key = _key AND q.subject = _subject
      AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp());
    IF NOT FOUND THEN
        RETURN;
    ELSIF _due THEN
        PERFORM vendostore_settle_question(_key);
    END IF;
    RETURN QUERY SELECT * FROM vendostore_question WHERE key = _key;
END
$$
