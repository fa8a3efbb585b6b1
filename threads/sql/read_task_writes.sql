-- A checkpoint's writes to _channels, or to all, as JSON, in the order in which a graph applies them.
-- Lock: none. Index: the primary key.
CREATE FUNCTION vendostore_read_task_writes(_shard bigint, _key bigint, _namespace text, _id text, _channels text[])
RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT coalesce(json_agg(
            json_build_object(
                'task_id', w.task_id, 'channel', w.channel, 'data', replace(encode(w.data, 'base64'), E'\n', '')
            ) ORDER BY w.task_path, w.task_id, w.index
        ), '[]') FROM vendostore_task_writes w
        WHERE w.shard = _shard AND w.thread_id = _key AND w.namespace = _namespace AND w.checkpoint_id = _id
            AND (w.channel = ANY(_channels)) IS NOT false
    );
END
$$
