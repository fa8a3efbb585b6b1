-- Deleting an id that had expired ends its TTL too, whether or not a purge came first.
-- Lock: the tombstone. Index: the primary key.
CREATE FUNCTION vendostore_forget_ttl(_shard bigint, _subject text, _kind text, _public_id text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _key uuid := vendostore_tombstone_key(_shard, _subject, _kind, _public_id);
BEGIN
    UPDATE vendostore_tombstones SET ttl_seconds = NULL WHERE shard = _shard AND key = _key;
END
$$
