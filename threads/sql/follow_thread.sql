-- Gives the subject's live thread and, with _mark, has its writers work for followers for the next minute or more.
-- Nothing depends on that: without it, a follower hears half a second later, or is told to start again.
-- Lock: the thread's row, twice a minute, unless it is busy. Index: vendostore_threads_id.
CREATE FUNCTION vendostore_follow_thread(_shard bigint, _subject text, _thread_id text, _mark boolean)
RETURNS SETOF vendostore_threads LANGUAGE plpgsql AS $$
DECLARE
    _now timestamptz := clock_timestamp();
    _until timestamptz := _now + interval '95 seconds';
    _thread vendostore_threads;
BEGIN
    SELECT * INTO _thread FROM vendostore_threads
    WHERE shard = _shard AND public_id = _thread_id AND subject || '' = _subject
      AND (expires_at IS NULL OR expires_at > _now);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    IF _mark AND (_thread.followed_until > _now + interval '65 seconds') IS NOT TRUE
        AND current_setting('transaction_read_only') = 'off' THEN
        PERFORM FROM vendostore_threads WHERE shard = _shard AND id = _thread.id FOR NO KEY UPDATE SKIP LOCKED;
        IF FOUND THEN
            UPDATE vendostore_threads SET followed_until = _until WHERE shard = _shard AND id = _thread.id;
        END IF;
    END IF;
    RETURN NEXT _thread;
END
$$
