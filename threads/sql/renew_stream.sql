-- Renews a live stream's TTL for a reader, and says whether that is done. Most calls write nothing.
-- A _process whose readers wait also leaves its mark, for 30 to 60 seconds: only a marked stream's appends send
-- nudges. The mark of several processes is 0.
-- Lock: the stream's row when either is due, but it never waits. Index: the primary key.
CREATE FUNCTION vendostore_renew_stream(_shard bigint, _key bigint, _process bigint)
RETURNS boolean LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _stream vendostore_streams;
    _now timestamptz := clock_timestamp();
    _marks boolean;
BEGIN
    SELECT * INTO _stream FROM vendostore_streams s WHERE s.shard = _shard AND s.id = _key;
    _marks := _process IS NOT NULL
        AND (_stream.followed_until > _now + interval '30 seconds' AND _stream.followed_by IN (0, _process)) IS NOT TRUE;
    IF NOT _marks AND _stream.expires_at
        IS NOT DISTINCT FROM vendostore_renewed_expiry(_shard, _stream.expires_at, _stream.ttl_seconds)
    THEN
        RETURN true;
    END IF;

    SELECT * INTO _stream FROM vendostore_streams s
    WHERE s.shard = _shard AND s.id = _key AND (s.expires_at IS NULL OR s.expires_at > _now)
    FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    _stream.expires_at := vendostore_renewed_expiry(_shard, _stream.expires_at, _stream.ttl_seconds);
    IF _marks THEN
        _stream.followed_by := CASE
            WHEN _stream.followed_until > _now AND _stream.followed_by <> _process THEN 0 ELSE _process
        END;
        _stream.followed_until := _now + interval '60 seconds';
    END IF;
    UPDATE vendostore_streams s
    SET expires_at = _stream.expires_at, followed_by = _stream.followed_by, followed_until = _stream.followed_until
    WHERE s.shard = _shard AND s.id = _key;
    RETURN true;
END
$$
