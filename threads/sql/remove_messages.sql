-- Removes the last message ('last', and returns it), one by id ('one') or every one ('all'), in one round trip.
-- outcome is that of vendostore_lock_thread.
-- Lock: the thread's row. Indexes: vendostore_messages_pkey, vendostore_messages_id.
CREATE FUNCTION vendostore_remove_messages(
    _shard bigint, _subject text, _thread_id text, _which text, _message_id text,
    OUT outcome text, OUT public_id text, OUT seq bigint, OUT revision bigint, OUT body text,
    OUT created_at timestamptz
) LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    _thread record := vendostore_lock_thread(_shard, _subject, _thread_id, false);
    _count bigint;
BEGIN
    outcome := _thread.outcome;
    IF outcome <> 'locked' THEN
        RETURN;
    ELSIF _which = 'last' THEN
        DELETE FROM vendostore_messages m WHERE m.shard = _shard AND m.thread_id = _thread.thread_key AND m.seq = (
            SELECT l.seq FROM vendostore_messages l
            WHERE l.shard = _shard AND l.thread_id = _thread.thread_key ORDER BY l.seq DESC LIMIT 1
        ) RETURNING m.public_id, m.seq, m.revision, m.body, m.created_at INTO public_id, seq, revision, body, created_at;
    ELSIF _which = 'one' THEN
        DELETE FROM vendostore_messages m
        WHERE m.shard = _shard AND m.thread_id = _thread.thread_key AND m.public_id = _message_id;
    ELSE
        DELETE FROM vendostore_messages m WHERE m.shard = _shard AND m.thread_id = _thread.thread_key;
    END IF;
    GET DIAGNOSTICS _count = ROW_COUNT;
    IF _count > 0 THEN
        PERFORM vendostore_touch_thread(
            _shard, _thread.thread_key, 0, _thread.top_revision, 0, -_count,
            CASE WHEN _which <> 'all' THEN ARRAY[coalesce(_message_id, public_id)] END
        );
    END IF;
END
$$
