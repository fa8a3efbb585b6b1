-- When a thread ends, or NULL for never. _known is when the caller last heard that it would: it is given back if
-- the thread is gone, or if the one that has its id now was made after that.
-- Lock: none. Index: vendostore_threads_id.
CREATE FUNCTION vendostore_hook_thread_expiry(_shard bigint, _subject text, _thread_id text, _known timestamptz)
RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    _expires_at timestamptz;
BEGIN
    SELECT expires_at INTO _expires_at FROM vendostore_threads
    WHERE shard = _shard AND public_id = _thread_id AND subject || '' = _subject
      AND created_at < coalesce(_known, 'infinity');
    RETURN CASE WHEN FOUND THEN _expires_at ELSE _known END;
END
$$
