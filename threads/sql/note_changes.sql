-- Records which messages a write edited or removed, and keeps only the thread's latest 200 such records.
-- Returns the time of the latest change that is no longer recorded, if this call dropped or skipped any.
-- Lock: the caller holds the thread. Index: vendostore_changes_message.
CREATE FUNCTION vendostore_note_changes(_shard bigint, _key bigint, _ids text[], _now timestamptz)
RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    _dropped timestamptz := _now;
BEGIN
    IF cardinality(_ids) <= 200 THEN
        INSERT INTO vendostore_changes (shard, thread_id, public_id, changed_at)
        SELECT _shard, _key, id, _now FROM unnest(_ids) AS id
        ON CONFLICT (thread_id, public_id, shard) WHERE thread_id IS NOT NULL DO UPDATE SET changed_at = _now;
        SELECT changed_at INTO _dropped FROM vendostore_changes
        WHERE shard = _shard AND thread_id = _key ORDER BY changed_at DESC OFFSET 200 LIMIT 1;
    END IF;
    IF _dropped IS NOT NULL THEN
        DELETE FROM vendostore_changes WHERE shard = _shard AND thread_id = _key AND changed_at <= _dropped;
    END IF;
    RETURN _dropped;
END
$$
