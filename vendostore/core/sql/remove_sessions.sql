-- Removes sessions with all that they hold, and leaves a tombstone for each. Only expiry passes the TTL on.
-- Lock: the caller holds the sessions' rows. Index: the primary key.
CREATE FUNCTION vendostore_remove_sessions(_shard bigint, _keys bigint[], _expired boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _gone record;
BEGIN
    IF to_regproc('vendostore_hook_sessions_end') IS NOT NULL THEN
        PERFORM vendostore_hook_sessions_end(_shard, _keys);
    END IF;
    FOR _gone IN
        DELETE FROM vendostore_sessions WHERE shard = _shard AND id = ANY(_keys)
        RETURNING subject, public_id, revision, top_revision, ttl_seconds
    LOOP
        PERFORM vendostore_leave_tombstone(
            _shard, _gone.subject, 'session', _gone.public_id, _gone.revision, _gone.top_revision, 0,
            CASE WHEN _expired THEN _gone.ttl_seconds END
        );
    END LOOP;
END
$$
