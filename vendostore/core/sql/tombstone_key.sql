-- Names a tombstone without holding the subject or the id, so that it can outlive an erase.
-- Neither a kind nor an id holds a slash, which keeps the parts apart.
CREATE FUNCTION vendostore_tombstone_key(_shard bigint, _subject text, _kind text, _public_id text)
RETURNS uuid LANGUAGE sql STABLE AS $$
    SELECT left(encode(sha256(convert_to(concat_ws('/', _shard, _subject, _kind, _public_id), 'UTF8')), 'hex'), 32)::uuid
$$
