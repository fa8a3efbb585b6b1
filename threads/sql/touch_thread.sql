-- Makes a write count as activity: it slides the thread's expiry, and notes where it stood in the listing.
-- It also raises the thread's counters to those given. The transaction and the server are read beside the row,
-- so that in a cluster they are those of the node that a listing reads.
-- Lock: the caller holds the thread. Index: the primary key.
CREATE FUNCTION vendostore_touch_thread(
    _shard bigint, _key bigint, _next_seq bigint, _revision_floor bigint, _top_revision bigint
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _old record;
    _now timestamptz;
    _expires_at timestamptz;
BEGIN
    SELECT subject, updated_at, ttl_seconds,
        pg_current_xact_id()::text::bigint AS transaction_id, pg_postmaster_start_time() AS server_started_at
    INTO _old FROM vendostore_threads WHERE shard = _shard AND id = _key;
    _now := greatest(clock_timestamp(), _old.updated_at);
    _expires_at := _now + make_interval(secs => _old.ttl_seconds);

    UPDATE vendostore_threads
    SET updated_at = _now, expires_at = _expires_at, next_seq = greatest(next_seq, _next_seq),
        revision_floor = greatest(revision_floor, _revision_floor), top_revision = greatest(top_revision, _top_revision)
    WHERE shard = _shard AND id = _key;
    INSERT INTO vendostore_activities
        (shard, subject, thread_key, previous_at, happened_at, server_started_at, transaction_id)
    VALUES (_shard, _old.subject, _key, _old.updated_at, _now, _old.server_started_at, _old.transaction_id);
END
$$
