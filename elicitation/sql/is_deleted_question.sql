-- Whether this id had a question that is gone, or whose session has expired, so that waiting for it is in vain.
-- One statement, so that a question made meanwhile does not count as deleted.
-- Lock: none. Indexes: the unique keys.
CREATE FUNCTION vendostore_is_deleted_question(_shard bigint, _key uuid)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        EXISTS (SELECT FROM vendostore_used_question_ids WHERE shard = _shard AND key = _key)
        OR EXISTS (SELECT FROM vendostore_unowned_question_ids WHERE key = _key)
    ) AND NOT EXISTS (
        SELECT FROM vendostore_questions q JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
        WHERE q.shard = _shard AND q.key = _key AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp())
    );
END
$$
