-- A stream's expiry after a read or a write. It moves a hundredth of the TTL further than it must, and then stays
-- for that long: so most reads write nothing, and most appends change no index.
-- Lock: none.
CREATE FUNCTION vendostore_renewed_expiry(_shard bigint, _expires_at timestamptz, _ttl_seconds bigint)
RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    _now timestamptz := clock_timestamp();
BEGIN
    IF _expires_at < _now + make_interval(secs => _ttl_seconds) THEN
        RETURN _now + make_interval(secs => _ttl_seconds * 1.01);
    END IF;
    RETURN _expires_at;
END
$$
