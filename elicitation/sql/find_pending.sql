-- Returns the question that holds a live session's one slot.
-- Lock: none, unless it is due. Indexes: vendostore_sessions_id, vendostore_questions_slot.
CREATE FUNCTION vendostore_find_pending(_shard bigint, _subject text, _session_name text)
RETURNS SETOF vendostore_questions LANGUAGE plpgsql AS $$
DECLARE
    _key uuid;
BEGIN
    SELECT q.key INTO _key
    FROM vendostore_questions q JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
    WHERE s.shard = _shard AND s.subject = _subject AND s.public_id = _session_name
        AND q.status = 'pending' AND NOT q.is_call;
    RETURN QUERY SELECT * FROM vendostore_find_question(_shard, _subject, _key) WHERE status = 'pending';
END
$$
