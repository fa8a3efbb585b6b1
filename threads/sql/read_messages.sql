-- A window of the subject's live thread, oldest first, from one snapshot: the messages with
-- _after < seq <= _through, and of those the _last few. With _limit, only as many as fit in it and in _max_bytes
-- (but at least one); if some are left over, a closing row with no id holds the window's last seq.
-- If they pass _room bytes, it stops with a row of nulls.
-- It is a function so that its plans are kept without prepared statements, which poolers break.
-- Lock: none. Indexes: vendostore_threads_id, vendostore_messages_pkey.
CREATE FUNCTION vendostore_read_messages(
    _shard bigint, _subject text, _thread_id text, _after bigint, _through bigint, _last bigint,
    _limit bigint, _max_bytes bigint, _room bigint
) RETURNS TABLE (public_id text, seq bigint, revision bigint, body text, created_at timestamptz)
LANGUAGE plpgsql STABLE SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _thread_key bigint;
    _count bigint := 0;
    _bytes bigint := 0;
BEGIN
    SELECT t.id INTO _thread_key FROM vendostore_threads t
    WHERE t.shard = _shard AND t.public_id = _thread_id AND t.subject || '' = _subject
        AND (t.expires_at IS NULL OR t.expires_at > clock_timestamp());
    IF NOT FOUND THEN
        RETURN;
    END IF;

    IF _last IS NOT NULL THEN
        SELECT coalesce(max(earlier.seq), _after) INTO _after FROM (
            SELECT m.seq FROM vendostore_messages m
            WHERE m.shard = _shard AND m.thread_id = _thread_key AND m.seq > _after AND m.seq <= _through
            ORDER BY m.seq DESC OFFSET _last LIMIT 1
        ) earlier;
    END IF;

    IF _limit IS NULL AND _room IS NULL THEN
        RETURN QUERY
        SELECT m.public_id::text, m.seq, m.revision, m.body, m.created_at FROM vendostore_messages m
        WHERE m.shard = _shard AND m.thread_id = _thread_key AND m.seq > _after AND m.seq <= _through ORDER BY m.seq;
        RETURN;
    END IF;

    FOR public_id, seq, revision, body, created_at IN
        SELECT m.public_id::text, m.seq, m.revision, m.body, m.created_at FROM vendostore_messages m
        WHERE m.shard = _shard AND m.thread_id = _thread_key AND m.seq > _after AND m.seq <= _through ORDER BY m.seq
    LOOP
        _count := _count + 1;
        _bytes := _bytes + octet_length(body);
        IF _count > _limit OR (_bytes > _max_bytes AND _count > 1) THEN
            RETURN QUERY
            SELECT NULL::text, m.seq, NULL::bigint, NULL::text, NULL::timestamptz FROM vendostore_messages m
            WHERE m.shard = _shard AND m.thread_id = _thread_key AND m.seq <= _through ORDER BY m.seq DESC LIMIT 1;
            RETURN;
        ELSIF _bytes > _room THEN
            RETURN QUERY SELECT NULL::text, NULL::bigint, NULL::bigint, NULL::text, NULL::timestamptz;
            RETURN;
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$
