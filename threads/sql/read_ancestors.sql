-- A checkpoint's ancestors as JSON, nearest first, until each of _channels has had a value. It walks past at most
-- _limit of them, and stops once it has given _max_bytes. One that adds nothing is left out, unless it is the last.
-- Lock: none. Indexes: the primary keys.
CREATE FUNCTION vendostore_read_ancestors(
    _shard bigint, _subject text, _thread_id text, _namespace text, _id text, _channels text[],
    _limit bigint, _max_bytes bigint
) RETURNS TABLE (saved text) LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _key bigint := vendostore_live_thread(_shard, _subject, _thread_id);
    _row record;
    _bytes bigint := 0;
BEGIN
    SELECT c.parent_id INTO _id FROM vendostore_checkpoints c
    WHERE c.shard = _shard AND c.thread_id = _key AND c.namespace = _namespace AND c.public_id = _id;
    FOR _number IN 1 .. _limit LOOP
        SELECT c.parent_id, string_to_array(c.channels, E'\n') AS channels,
            CASE WHEN string_to_array(c.channels, E'\n') && _channels THEN c.data END AS data,
            vendostore_read_task_writes(_shard, _key, _namespace, _id, _channels) AS writes
        INTO _row FROM vendostore_checkpoints c
        WHERE c.shard = _shard AND c.thread_id = _key AND c.namespace = _namespace AND c.public_id = _id;
        EXIT WHEN NOT FOUND;
        IF _row.data IS NOT NULL OR _row.writes::text <> '[]' OR _number = _limit THEN
            saved := json_build_object(
                'id', _id, 'data', replace(encode(_row.data, 'base64'), E'\n', ''), 'writes', _row.writes
            );
            RETURN NEXT;
            _bytes := _bytes + octet_length(saved);
        END IF;
        IF _row.data IS NOT NULL THEN
            _channels := ARRAY(SELECT unnest(_channels) EXCEPT SELECT unnest(_row.channels));
        END IF;
        EXIT WHEN _channels = '{}' OR _bytes > _max_bytes;
        _id := _row.parent_id;
    END LOOP;
END
$$
