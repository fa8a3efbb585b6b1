-- Notes for 30 days how far a removed id had come. An import can bring an id back beside its tombstone,
-- so the numbers never fall.
-- Lock: the tombstone, after the removed row. Index: the primary key.
CREATE FUNCTION vendostore_leave_tombstone(
    _shard bigint, _subject text, _kind text, _public_id text,
    _revision bigint, _top_revision bigint, _next_seq bigint, _ttl_seconds float8
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _key uuid := vendostore_tombstone_key(_shard, _subject, _kind, _public_id);
    _expires_at timestamptz := clock_timestamp() + interval '720 hours';
BEGIN
    INSERT INTO vendostore_tombstones AS t (shard, key, revision, top_revision, next_seq, ttl_seconds, expires_at)
    VALUES (_shard, _key, _revision, _top_revision, _next_seq, _ttl_seconds, _expires_at)
    ON CONFLICT (key, shard) DO UPDATE SET
        revision = greatest(t.revision, excluded.revision),
        top_revision = greatest(t.top_revision, excluded.top_revision),
        next_seq = greatest(t.next_seq, excluded.next_seq),
        ttl_seconds = excluded.ttl_seconds,
        expires_at = excluded.expires_at;
END
$$
