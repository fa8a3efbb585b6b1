-- Removes threads with their messages, frees their ids and leaves a tombstone for each.
-- Only expiry passes the TTL on.
-- Lock: the caller holds the threads' rows. Indexes: the primary keys.
CREATE FUNCTION vendostore_remove_threads(_shard bigint, _keys bigint[], _expired boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _gone record;
BEGIN
    FOR _gone IN
        DELETE FROM vendostore_threads WHERE shard = _shard AND id = ANY(_keys)
        RETURNING subject, public_id, revision, top_revision, next_seq, ttl_seconds, expires_at, followed_until
    LOOP
        IF _gone.followed_until > clock_timestamp() THEN
            PERFORM vendostore_wake_followers(_shard, _gone.public_id);
        END IF;
        PERFORM vendostore_announce_thread_end(
            _shard, _gone.subject, _gone.public_id, least(_gone.expires_at, clock_timestamp())
        );
        DELETE FROM vendostore_thread_owners WHERE public_id = _gone.public_id;
        PERFORM vendostore_leave_tombstone(
            _shard, _gone.subject, 'thread', _gone.public_id, _gone.revision, _gone.top_revision, _gone.next_seq,
            CASE WHEN _expired THEN _gone.ttl_seconds END
        );
    END LOOP;
END
$$
