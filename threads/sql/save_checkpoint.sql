-- Stores blobs, writes, a checkpoint and its messages, whole or not at all. Whatever a stored row needs is stored.
-- Sending a batch again changes nothing.
-- outcome: 'saved', 'behind' (saved, but the messages must be sent whole), 'missing' or 'taken' (each with the
-- blob's key), 'absent' (with must_exist) or 'foreign'.
-- Lock: the thread's row. Indexes: the primary keys.
CREATE FUNCTION vendostore_save_checkpoint(
    _shard bigint, _subject text, _thread_id text, _batch jsonb, _bodies text[], OUT outcome text, OUT blob_key text
) LANGUAGE plpgsql SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _must_exist boolean := _batch -> 'must_exist';
    -- A thread is created only for a batch that cannot then be refused.
    _thread record := vendostore_lock_thread(_shard, _subject, _thread_id, _batch -> 'needs' = '[]' AND NOT _must_exist);
    _key bigint := _thread.thread_key;
    _checkpoint jsonb := _batch -> 'checkpoints' -> 0;
    _at text COLLATE "C" := _batch ->> 'at';
    _whole boolean := _batch -> 'whole';
    _labels text := _batch ->> 'labels';
    _ttl_seconds float8 := _batch ->> 'ttl_seconds';
    _is_new boolean := _thread.outcome = 'created';
    _shows boolean := false;
    _latest record;
    _row jsonb;
    _id text;
BEGIN
    outcome := _thread.outcome;
    IF outcome = 'foreign' OR (outcome = 'absent' AND _must_exist) THEN
        RETURN;
    END IF;
    FOR _number IN 0 .. jsonb_array_length(_batch -> 'needs') - 1 LOOP
        blob_key := _batch -> 'needs' ->> _number;
        PERFORM FROM vendostore_blobs b WHERE b.shard = _shard AND b.thread_id = _key AND b.key = blob_key;
        IF NOT FOUND THEN
            outcome := 'missing';
            RETURN;
        END IF;
    END LOOP;
    FOR _number IN 0 .. jsonb_array_length(_batch -> 'blobs') - 1 LOOP
        _row := _batch -> 'blobs' -> _number;
        blob_key := _row ->> 'key';
        PERFORM FROM vendostore_blobs b WHERE b.shard = _shard AND b.thread_id = _key AND b.key = blob_key
            AND b.data <> decode(_row ->> 'data', 'base64');
        IF FOUND THEN
            outcome := 'taken';
            RETURN;
        END IF;
    END LOOP;
    outcome := 'saved';
    blob_key := NULL;

    IF _labels <> '{}' THEN
        -- Joined as text, since jsonb would reorder the caller's keys.
        UPDATE vendostore_threads t
        SET metadata = CASE t.metadata WHEN '{}' THEN _labels ELSE left(t.metadata, -1) || ',' || substr(_labels, 2) END,
            revision = t.revision + (_thread.outcome = 'locked')::int
        WHERE t.shard = _shard AND t.id = _key
            AND NOT t.metadata::jsonb ?| ARRAY(SELECT jsonb_object_keys(_labels::jsonb));
        _is_new := _is_new OR FOUND;
    END IF;
    IF _is_new AND _ttl_seconds IS NOT NULL THEN
        UPDATE vendostore_threads t SET ttl_seconds = _ttl_seconds
        WHERE t.shard = _shard AND t.id = _key AND t.ttl_seconds IS NULL;
        IF FOUND THEN
            PERFORM vendostore_announce_thread_end(
                _shard, _subject, _thread_id, clock_timestamp() + make_interval(secs => _ttl_seconds)
            );
        END IF;
    END IF;

    IF _at IS NOT NULL THEN
        SELECT c.public_id AS id, c.is_shown INTO _latest FROM vendostore_checkpoints c
        WHERE c.shard = _shard AND c.thread_id = _key AND c.namespace = '' AND NOT c.is_hidden
        ORDER BY c.public_id DESC LIMIT 1;
        IF _latest.id IS NULL OR _at >= _latest.id THEN
            _shows := _whole OR CASE WHEN _latest.id IS NULL THEN _batch ->> 'after' IS NULL
                ELSE (_latest.is_shown AND _latest.id IN (_at, _batch ->> 'after')) IS TRUE END;
            outcome := CASE WHEN _shows THEN outcome ELSE 'behind' END;
        END IF;
    END IF;

    FOR _number IN 0 .. jsonb_array_length(_batch -> 'blobs') - 1 LOOP
        _row := _batch -> 'blobs' -> _number;
        INSERT INTO vendostore_blobs (shard, thread_id, key, data, needs)
        VALUES (_shard, _key, _row ->> 'key', decode(_row ->> 'data', 'base64'), _row ->> 'needs')
        ON CONFLICT DO NOTHING;
    END LOOP;
    FOR _number IN 0 .. jsonb_array_length(_batch -> 'writes') - 1 LOOP
        _row := _batch -> 'writes' -> _number;
        INSERT INTO vendostore_task_writes
            (shard, thread_id, namespace, checkpoint_id, task_id, task_path, index, channel, data, needs)
        VALUES (
            _shard, _key, _row ->> 'namespace', _row ->> 'checkpoint_id', _row ->> 'task_id', _row ->> 'task_path',
            (_row ->> 'index')::int, _row ->> 'channel', decode(_row ->> 'data', 'base64'), _row ->> 'needs'
        ) ON CONFLICT (thread_id, namespace, checkpoint_id, task_id, index, shard) DO UPDATE
        SET task_path = excluded.task_path, channel = excluded.channel, data = excluded.data, needs = excluded.needs
        WHERE excluded.index < 0;
    END LOOP;
    IF _checkpoint IS NOT NULL THEN
        INSERT INTO vendostore_checkpoints (
            shard, thread_id, namespace, public_id, parent_id, run_id, channels, builds_on_parent, data, needs, is_shown
        ) VALUES (
            _shard, _key, _checkpoint ->> 'namespace', _checkpoint ->> 'public_id', _checkpoint ->> 'parent_id',
            _checkpoint ->> 'run_id', _checkpoint ->> 'channels', (_checkpoint -> 'builds_on_parent')::boolean,
            decode(_checkpoint ->> 'data', 'base64'), _checkpoint ->> 'needs', _shows AND _checkpoint ->> 'public_id' = _at
        ) ON CONFLICT (thread_id, namespace, public_id, shard) DO UPDATE
        SET parent_id = excluded.parent_id, run_id = excluded.run_id, channels = excluded.channels,
            builds_on_parent = excluded.builds_on_parent, data = excluded.data, needs = excluded.needs,
            is_shown = excluded.is_shown, is_hidden = false;
    ELSIF _shows THEN
        UPDATE vendostore_checkpoints c SET is_shown = true
        WHERE c.shard = _shard AND c.thread_id = _key AND c.namespace = '' AND c.public_id = _at;
    END IF;

    IF _shows THEN
        FOR _number IN 0 .. jsonb_array_length(_batch -> 'removed') - 1 LOOP
            _id := _batch -> 'removed' ->> _number;
            PERFORM vendostore_remove_messages(_shard, _subject, _thread_id, 'one', _id);
        END LOOP;
    END IF;
    IF _shows AND (_whole OR _batch -> 'ids' <> '[]') THEN
        -- A paused run does not refuse it: the graph has gone on, and the messages only follow.
        PERFORM vendostore_write_turn(
            _shard, _subject, _thread_id, ARRAY(SELECT jsonb_array_elements_text(_batch -> 'ids')), _bodies,
            NULL, NULL, _whole, NULL, NULL, NULL, NULL, true, true, NULL
        );
    ELSIF _checkpoint IS NOT NULL OR _is_new THEN
        PERFORM vendostore_touch_thread(_shard, _key, 0, 0, 0, 0, '{}');
    END IF;
END
$$
