-- Keeps the previews that a listing has worked out, unless their thread was written to meanwhile, or is now.
-- Lock: those threads' rows, if they are free. Index: the primary key.
CREATE FUNCTION vendostore_keep_previews(_shard bigint, _keys bigint[], _versions timestamptz[], _previews text[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _made record;
BEGIN
    IF current_setting('transaction_read_only') = 'on' THEN
        RETURN;
    END IF;
    FOR _made IN SELECT * FROM unnest(_keys, _versions, _previews) AS made (key, version, preview) LOOP
        PERFORM FROM vendostore_threads
        WHERE shard = _shard AND id = _made.key AND (updated_at = _made.version) IS TRUE FOR NO KEY UPDATE SKIP LOCKED;
        IF FOUND THEN
            UPDATE vendostore_threads SET preview = _made.preview WHERE shard = _shard AND id = _made.key;
        END IF;
    END LOOP;
END
$$
