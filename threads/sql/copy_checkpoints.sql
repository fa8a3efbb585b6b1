-- Copies a thread's checkpoints, writes, blobs and messages into a new thread, and touches that.
-- Lock: the caller holds both threads. Indexes: the primary keys.
CREATE FUNCTION vendostore_copy_checkpoints(_shard bigint, _source bigint, _copy bigint, _revision bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO vendostore_blobs (shard, thread_id, key, data, needs)
    SELECT shard, _copy, key, data, needs FROM vendostore_blobs WHERE shard = _shard AND thread_id = _source;
    INSERT INTO vendostore_checkpoints (
        shard, thread_id, namespace, public_id, parent_id, run_id, channels, builds_on_parent, data, needs,
        is_hidden, is_shown, created_at
    )
    SELECT shard, _copy, namespace, public_id, parent_id, run_id, channels, builds_on_parent, data, needs,
        is_hidden, is_shown, created_at
    FROM vendostore_checkpoints WHERE shard = _shard AND thread_id = _source;
    INSERT INTO vendostore_task_writes
        (shard, thread_id, namespace, checkpoint_id, task_id, task_path, index, channel, data, needs)
    SELECT shard, _copy, namespace, checkpoint_id, task_id, task_path, index, channel, data, needs
    FROM vendostore_task_writes WHERE shard = _shard AND thread_id = _source;
    PERFORM vendostore_copy_messages(_shard, _source, 9223372036854775807, _copy, _revision);
END
$$
