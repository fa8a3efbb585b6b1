-- Returns the question that holds a live session's one slot.
-- Lock: none, unless it is due. Indexes: vendostore_sessions_id, vendostore_questions_slot.
CREATE FUNCTION vendostore_find_pending(_shard bigint, _subject text, _session_name text)
RETURNS SETOF vendostore_questions LANGUAGE plpgsql AS $$
DECLARE
    _key uuid;
BEGIN
    SELECT key INTO _key FROM vendostore_questions
    WHERE shard = _shard AND status = 'pending' AND exclusive AND session_id = (
        SELECT id FROM vendostore_sessions WHERE shard = _shard AND subject = _subject AND public_id = _session_name
    );
    RETURN QUERY SELECT * FROM vendostore_find_question(_shard, _subject, _key) WHERE status = 'pending';
END
$$
