-- The key of the subject's live thread, or NULL.
-- Lock: none. Index: vendostore_threads_id.
CREATE FUNCTION vendostore_live_thread(_shard bigint, _subject text, _thread_id text)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT t.id FROM vendostore_threads t
        WHERE t.shard = _shard AND t.public_id = _thread_id AND t.subject || '' = _subject
            AND (t.expires_at IS NULL OR t.expires_at > clock_timestamp())
    );
END
$$
