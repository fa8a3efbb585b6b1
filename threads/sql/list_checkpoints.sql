-- Checkpoints of the subject's live thread as JSON, each with its writes, newest first and from one snapshot: those
-- below (_before, _before_namespace). It gives as many as fit in _limit and _max_bytes (but at least one), and then
-- a NULL if some are left over.
-- Lock: none. Indexes: the primary keys. Only a list across namespaces sorts the thread's ids.
CREATE FUNCTION vendostore_list_checkpoints(
    _shard bigint, _subject text, _thread_id text, _namespace text, _id text, _before text, _before_namespace text,
    _limit bigint, _max_bytes bigint
) RETURNS TABLE (saved text) LANGUAGE plpgsql STABLE
SET enable_sort = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _key bigint := vendostore_live_thread(_shard, _subject, _thread_id);
    _lowest text := coalesce(_id, '');
    _highest text := coalesce(_id, _before, repeat(chr(1114111), 64));
    _ids text[];
    _namespaces text[];
    _bytes bigint := 0;
BEGIN
    IF _namespace IS NOT NULL THEN
        SELECT array_agg(found.public_id), array_agg(_namespace) INTO _ids, _namespaces FROM (
            SELECT c.public_id FROM vendostore_checkpoints c
            WHERE c.shard = _shard AND c.thread_id = _key AND c.namespace = _namespace AND NOT c.is_hidden
                AND c.public_id BETWEEN _lowest AND _highest AND (c.public_id < _before) IS NOT false
            ORDER BY c.public_id DESC LIMIT _limit + 1
        ) found;
    ELSE
        SELECT array_agg(found.public_id), array_agg(found.namespace) INTO _ids, _namespaces FROM (
            SELECT c.public_id, c.namespace FROM vendostore_checkpoints c
            WHERE c.shard = _shard AND c.thread_id = _key AND NOT c.is_hidden AND c.public_id BETWEEN _lowest AND _highest
                AND ((c.public_id, c.namespace) < (_before, _before_namespace)) IS NOT false
            ORDER BY c.public_id DESC, c.namespace DESC LIMIT _limit + 1
        ) found;
    END IF;

    FOR _number IN 1 .. coalesce(cardinality(_ids), 0) LOOP
        saved := NULL;
        IF _number <= _limit THEN
            SELECT json_build_object(
                'namespace', c.namespace, 'id', c.public_id, 'parent_id', c.parent_id,
                'data', replace(encode(c.data, 'base64'), E'\n', ''),
                'writes', vendostore_read_task_writes(_shard, _key, c.namespace, c.public_id, NULL)
            ) INTO saved FROM vendostore_checkpoints c
            WHERE c.shard = _shard AND c.thread_id = _key AND c.namespace = _namespaces[_number]
                AND c.public_id = _ids[_number];
            _bytes := _bytes + octet_length(saved);
        END IF;
        IF _bytes > _max_bytes AND _number > 1 THEN
            saved := NULL;
        END IF;
        RETURN NEXT;
        EXIT WHEN saved IS NULL;
    END LOOP;
END
$$
