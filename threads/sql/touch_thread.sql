-- Makes a write count as activity: it slides the thread's expiry, and notes where it stood in the listing.
-- It also raises the thread's counters to those given. The transaction and the server are read beside the row,
-- so that in a cluster they are those of the node that a listing reads.
-- _added is the change in the number of messages. _changed names those that were not simply appended: the edited,
-- the inserted and the removed. NULL there means too many to name.
-- Lock: the caller holds the thread. Index: the primary key.
CREATE FUNCTION vendostore_touch_thread(
    _shard bigint, _key bigint, _next_seq bigint, _revision_floor bigint, _top_revision bigint,
    _added bigint, _changed text[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _old record;
    _now timestamptz;
    _expires_at timestamptz;
    _changes_since timestamptz;
    _only_appends boolean := coalesce(_changed = '{}', false);
BEGIN
    SELECT subject, public_id, updated_at, ttl_seconds, followed_until,
        pg_current_xact_id()::text::bigint AS transaction_id, pg_postmaster_start_time() AS server_started_at
    INTO _old FROM vendostore_threads WHERE shard = _shard AND id = _key;
    _now := greatest(clock_timestamp(), _old.updated_at + interval '1 microsecond');
    _expires_at := _now + make_interval(secs => _old.ttl_seconds);
    IF NOT _only_appends THEN
        _changes_since := CASE WHEN _old.followed_until > _now - interval '1 hour'
            THEN vendostore_note_changes(_shard, _key, _changed, _now) ELSE _now END;
    END IF;

    -- A preview is made from the first five messages.
    UPDATE vendostore_threads
    SET updated_at = _now, expires_at = _expires_at, next_seq = greatest(next_seq, _next_seq),
        revision_floor = greatest(revision_floor, _revision_floor), top_revision = greatest(top_revision, _top_revision),
        message_count = message_count + _added, changes_since = greatest(changes_since, _changes_since),
        preview = CASE WHEN _only_appends AND message_count >= 5 THEN preview END
    WHERE shard = _shard AND id = _key;
    INSERT INTO vendostore_activities
        (shard, subject, thread_key, previous_at, happened_at, server_started_at, transaction_id)
    VALUES (_shard, _old.subject, _key, _old.updated_at, _now, _old.server_started_at, _old.transaction_id);
    IF _old.followed_until > _now THEN
        PERFORM vendostore_wake_followers(_shard, _old.public_id);
    END IF;
END
$$
