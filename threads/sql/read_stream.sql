-- The subject's live stream, and its whole chunks from the one that holds byte _position (null for the end), up to
-- the one that fills _page_bytes. With _renews, it renews the TTL.
-- Lock: that of vendostore_renew_stream. Indexes: vendostore_streams_name, the chunks' primary key.
CREATE FUNCTION vendostore_read_stream(
    _shard bigint, _subject text, _name text, _position bigint, _page_bytes bigint, _renews boolean
) RETURNS TABLE (
    stream_key bigint, content_type text, generation bigint, size bigint, closed boolean, ttl_seconds bigint,
    reaches bigint, data bytea
) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    SELECT s.id, s.content_type, s.generation, s.size, s.closed, s.ttl_seconds
    INTO stream_key, content_type, generation, size, closed, ttl_seconds FROM vendostore_streams s
    WHERE s.shard = _shard AND s.subject = _subject AND s.name = _name
        AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp());
    IF NOT FOUND THEN
        RETURN;
    END IF;
    IF _renews AND ttl_seconds IS NOT NULL THEN
        PERFORM vendostore_renew_stream(_shard, stream_key, NULL);
    END IF;

    reaches := coalesce(_position, size);
    data := '';
    IF _position < size THEN
        SELECT c.reaches INTO reaches FROM vendostore_stream_chunks c
        WHERE c.shard = _shard AND c.stream_id = stream_key AND c.reaches >= least(_position + _page_bytes, size)
        ORDER BY c.reaches LIMIT 1;
        data := vendostore_join_chunks(_shard, stream_key, _position, reaches);
        IF data IS NULL THEN
            -- It was deleted meanwhile.
            RETURN;
        END IF;
    END IF;
    RETURN NEXT;
END
$$
