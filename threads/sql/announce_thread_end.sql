-- Tells the questions that are tied to a thread that it ends, or may end, at _ends_at.
-- Lock: the caller holds the thread's row.
CREATE FUNCTION vendostore_announce_thread_end(_shard bigint, _subject text, _thread_id text, _ends_at timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF _ends_at IS NOT NULL AND to_regproc('vendostore_hook_thread_ends') IS NOT NULL THEN
        PERFORM vendostore_hook_thread_ends(_shard, _subject, _thread_id, _ends_at);
    END IF;
END
$$
