-- Frees a thread id, if the thread that holds it in this shard has expired.
-- Lock: that thread's row, only then. Index: vendostore_threads_id.
CREATE FUNCTION vendostore_remove_expired_thread(_shard bigint, _public_id text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _key bigint;
BEGIN
    SELECT id INTO _key FROM vendostore_threads
    WHERE shard = _shard AND public_id = _public_id AND expires_at <= clock_timestamp() FOR UPDATE;
    IF FOUND THEN
        PERFORM vendostore_remove_threads(_shard, ARRAY[_key], true);
    END IF;
END
$$
