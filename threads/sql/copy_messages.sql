-- Copies a thread's messages, up to a position, into a new thread, and touches that.
-- Lock: the caller holds both threads. Index: vendostore_messages_pkey.
CREATE FUNCTION vendostore_copy_messages(_shard bigint, _source bigint, _through bigint, _copy bigint, _revision bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _last bigint;
    _count bigint;
BEGIN
    INSERT INTO vendostore_messages (shard, thread_id, public_id, seq, body, created_at, revision)
    SELECT shard, _copy, public_id, seq, body, created_at, _revision FROM vendostore_messages
    WHERE shard = _shard AND thread_id = _source AND seq <= _through;
    SELECT max(seq), count(*) INTO _last, _count FROM vendostore_messages WHERE shard = _shard AND thread_id = _copy;
    PERFORM vendostore_touch_thread(
        _shard, _copy, _last + 1, 0, CASE WHEN _last IS NOT NULL THEN _revision END, _count, '{}'
    );
END
$$
