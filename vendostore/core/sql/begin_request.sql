-- Gives the result of a request that has already taken effect, with the seed of the ids that it minted.
-- With no result this is the first try, and the caller must end it. A retry that overtakes its first try waits here.
-- Lock: the request's row, before any other. Index: the primary key.
CREATE FUNCTION vendostore_begin_request(_shard bigint, _key uuid, INOUT seed text, OUT result bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    _expires_at timestamptz := clock_timestamp() + interval '24 hours';
BEGIN
    INSERT INTO vendostore_requests (shard, key, seed, expires_at) VALUES (_shard, _key, seed, _expires_at)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        SELECT r.seed, r.result::bigint[] INTO seed, result FROM vendostore_requests r
        WHERE r.shard = _shard AND r.key = _key;
    END IF;
END
$$
