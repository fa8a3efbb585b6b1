-- The subject's live stream, and its whole chunks from the one that holds byte _position (null for the end), up to
-- the one that fills _page_bytes. It renews the TTL.
-- A _process that means to wait for more leaves its mark for a minute, and only a marked stream's
-- appends send nudges. The mark of several processes is 0. is_renewed says that the TTL and the mark are in place.
-- Lock: the stream's row when either is due, but it never waits. Indexes: vendostore_streams_name, the primary keys.
CREATE FUNCTION vendostore_read_stream(
    _shard bigint, _subject text, _name text, _position bigint, _page_bytes bigint, _process bigint
) RETURNS TABLE (
    stream_key bigint, content_type text, generation bigint, size bigint, closed boolean, ttl_seconds bigint,
    is_renewed boolean, reaches bigint, data bytea
) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _stream vendostore_streams;
    _locked vendostore_streams;
    _now timestamptz := clock_timestamp();
    _expires_at timestamptz;
    _marks boolean;
BEGIN
    SELECT * INTO _stream FROM vendostore_streams s
    WHERE s.shard = _shard AND s.subject = _subject AND s.name = _name
        AND (s.expires_at IS NULL OR s.expires_at > _now);
    IF NOT FOUND THEN
        RETURN;
    END IF;

    _position := coalesce(_position, _stream.size);
    _expires_at := vendostore_renewed_expiry(_shard, _stream.expires_at, _stream.ttl_seconds);
    _marks := _process IS NOT NULL AND NOT _stream.closed
        AND (_stream.followed_until > _now + interval '30 seconds' AND _stream.followed_by IN (0, _process)) IS NOT TRUE;
    is_renewed := true;
    IF _marks OR _expires_at > _stream.expires_at THEN
        SELECT * INTO _locked FROM vendostore_streams s
        WHERE s.shard = _shard AND s.id = _stream.id FOR NO KEY UPDATE SKIP LOCKED;
        is_renewed := FOUND;
        IF FOUND THEN
            _stream := _locked;
            IF _marks THEN
                _stream.followed_by := CASE
                    WHEN _stream.followed_until > _now AND _stream.followed_by <> _process THEN 0 ELSE _process
                END;
                _stream.followed_until := _now + interval '60 seconds';
            END IF;
            UPDATE vendostore_streams s SET
                expires_at = greatest(s.expires_at, _expires_at), followed_by = _stream.followed_by,
                followed_until = _stream.followed_until
            WHERE s.shard = _shard AND s.id = _stream.id;
        END IF;
    END IF;

    reaches := _position;
    data := '';
    IF _position < _stream.size THEN
        SELECT c.reaches INTO reaches FROM vendostore_stream_chunks c
        WHERE c.shard = _shard AND c.stream_id = _stream.id
            AND c.reaches >= least(_position + _page_bytes, _stream.size)
        ORDER BY c.reaches LIMIT 1;
        data := vendostore_join_chunks(_shard, _stream.id, _position, reaches);
        IF data IS NULL THEN
            -- It was deleted meanwhile.
            RETURN;
        END IF;
    END IF;
    stream_key := _stream.id;
    content_type := _stream.content_type;
    generation := _stream.generation;
    size := _stream.size;
    closed := _stream.closed;
    ttl_seconds := _stream.ttl_seconds;
    RETURN NEXT;
END
$$
