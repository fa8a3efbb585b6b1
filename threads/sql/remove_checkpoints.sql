-- Removes the checkpoints of _run_ids or, with NULL, all but the latest of each namespace. Their writes go too, and
-- the blobs that nothing needs any more. One that a remaining checkpoint builds on is only hidden, until that goes.
-- Returns the outcome of vendostore_lock_thread.
-- Lock: the thread's row. Indexes: the primary keys.
CREATE FUNCTION vendostore_remove_checkpoints(_shard bigint, _subject text, _thread_id text, _run_ids text[])
RETURNS text LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    _thread record := vendostore_lock_thread(_shard, _subject, _thread_id, false);
    _key bigint := _thread.thread_key;
    _gone record;
BEGIN
    IF _thread.outcome <> 'locked' THEN
        RETURN _thread.outcome;
    ELSIF _run_ids IS NULL THEN
        UPDATE vendostore_checkpoints c SET is_hidden = true
        WHERE c.shard = _shard AND c.thread_id = _key AND NOT c.is_hidden AND c.public_id < (
            SELECT l.public_id FROM vendostore_checkpoints l
            WHERE l.shard = _shard AND l.thread_id = _key AND l.namespace = c.namespace AND NOT l.is_hidden
            ORDER BY l.public_id DESC LIMIT 1
        );
    ELSE
        -- The thread's messages may be those of a checkpoint that goes.
        UPDATE vendostore_checkpoints c SET is_hidden = c.is_hidden OR (c.run_id = ANY(_run_ids)) IS TRUE, is_shown = false
        WHERE c.shard = _shard AND c.thread_id = _key AND (c.is_shown OR c.run_id = ANY(_run_ids));
    END IF;

    FOR _gone IN
        WITH RECURSIVE kept AS (
            SELECT c.namespace, c.public_id, c.parent_id, c.builds_on_parent FROM vendostore_checkpoints c
            WHERE c.shard = _shard AND c.thread_id = _key AND NOT c.is_hidden
            UNION
            SELECT parent.* FROM kept, LATERAL (
                SELECT c.namespace, c.public_id, c.parent_id, c.builds_on_parent FROM vendostore_checkpoints c
                WHERE c.shard = _shard AND c.thread_id = _key AND c.namespace = kept.namespace
                    AND c.public_id = kept.parent_id OFFSET 0
            ) parent WHERE kept.builds_on_parent
        )
        SELECT c.namespace, c.public_id FROM vendostore_checkpoints c WHERE c.shard = _shard AND c.thread_id = _key
        EXCEPT SELECT kept.namespace, kept.public_id FROM kept
    LOOP
        DELETE FROM vendostore_checkpoints c
        WHERE c.shard = _shard AND c.thread_id = _key AND c.namespace = _gone.namespace AND c.public_id = _gone.public_id;
        DELETE FROM vendostore_task_writes w
        WHERE w.shard = _shard AND w.thread_id = _key AND w.namespace = _gone.namespace AND w.checkpoint_id = _gone.public_id;
    END LOOP;

    FOR _gone IN
        WITH RECURSIVE needed (key) AS (
            SELECT string_to_table(root.needs, ' ') COLLATE "C" FROM (
                SELECT c.needs FROM vendostore_checkpoints c WHERE c.shard = _shard AND c.thread_id = _key
                UNION ALL
                SELECT w.needs FROM vendostore_task_writes w WHERE w.shard = _shard AND w.thread_id = _key
            ) root
            UNION
            SELECT further.key FROM needed, LATERAL (
                SELECT string_to_table(b.needs, ' ') COLLATE "C" AS key FROM vendostore_blobs b
                WHERE b.shard = _shard AND b.thread_id = _key AND b.key = needed.key OFFSET 0
            ) further
        )
        SELECT b.key FROM vendostore_blobs b WHERE b.shard = _shard AND b.thread_id = _key
        EXCEPT SELECT needed.key FROM needed
    LOOP
        DELETE FROM vendostore_blobs b WHERE b.shard = _shard AND b.thread_id = _key AND b.key = _gone.key;
    END LOOP;
    RETURN _thread.outcome;
END
$$
