-- Makes a thread's open questions due by _ends_at. Whoever reads one after that settles it, and so withdraws it,
-- unless the thread has lived on.
-- Lock: the caller holds the thread's row; then the sessions' rows, then the questions'.
-- Index: vendostore_questions_thread.
CREATE FUNCTION vendostore_hook_thread_ends(_shard bigint, _subject text, _thread_id text, _ends_at timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _open record;
BEGIN
    FOR _open IN
        SELECT session_id, key FROM vendostore_questions
        WHERE thread_name = _thread_id AND shard = _shard AND subject || '' = _subject AND created_at < _ends_at
          AND (status = 'pending' OR status = 'accept' AND is_call AND run_state = '')
        ORDER BY session_id, id
    LOOP
        PERFORM FROM vendostore_sessions WHERE shard = _shard AND id = _open.session_id FOR NO KEY UPDATE;
        UPDATE vendostore_questions
        SET thread_expires_at = least(thread_expires_at, _ends_at), due_at = least(due_at, _ends_at)
        WHERE shard = _shard AND key = _open.key
          AND (status = 'pending' OR status = 'accept' AND is_call AND run_state = '');
    END LOOP;
END
$$
