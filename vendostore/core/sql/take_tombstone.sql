-- Removes and gives what an id last was, for the row that now takes it. Zeros for an id that is new.
-- Lock: the tombstone, after the new row. Index: the primary key.
CREATE FUNCTION vendostore_take_tombstone(
    _shard bigint, _subject text, _kind text, _public_id text,
    OUT revision bigint, OUT top_revision bigint, OUT next_seq bigint, OUT ttl_seconds float8
) LANGUAGE plpgsql AS $$
DECLARE
    _key uuid := vendostore_tombstone_key(_shard, _subject, _kind, _public_id);
BEGIN
    DELETE FROM vendostore_tombstones t WHERE t.shard = _shard AND t.key = _key
    RETURNING t.revision, t.top_revision, t.next_seq, t.ttl_seconds INTO revision, top_revision, next_seq, ttl_seconds;
    IF NOT FOUND THEN
        revision := 0;
        top_revision := 0;
        next_seq := 0;
    END IF;
END
$$
