-- Creates the subject's stream with its first chunk, or gives the live one of that name. An expired one is removed.
-- Its generation is in each of its offsets, so that none is taken for an offset of a later stream with that name.
-- Lock: only an expired stream's row. Index: vendostore_streams_name.
CREATE FUNCTION vendostore_create_stream(
    _shard bigint, _subject text, _name text, _content_type text, _ttl_seconds bigint, _expires_at timestamptz,
    _closed boolean, _data bytea,
    OUT created boolean, OUT content_type text, OUT generation bigint, OUT size bigint, OUT closed boolean,
    OUT ttl_seconds bigint, OUT expires_at timestamptz
) LANGUAGE plpgsql AS $$
DECLARE
    _now timestamptz;
    _stream vendostore_streams;
BEGIN
    LOOP
        _now := clock_timestamp();
        SELECT * INTO _stream FROM vendostore_streams s
        WHERE s.shard = _shard AND s.subject = _subject AND s.name = _name;
        created := NOT FOUND;
        IF created THEN
            INSERT INTO vendostore_streams
                (shard, subject, name, content_type, generation, size, closed, ttl_seconds, expires_at)
            VALUES (
                _shard, _subject, _name, _content_type, extract(epoch FROM _now) * 1000000, length(_data), _closed,
                _ttl_seconds, coalesce(_expires_at, _now + make_interval(secs => _ttl_seconds))
            ) ON CONFLICT DO NOTHING RETURNING * INTO _stream;
            EXIT WHEN FOUND;
        ELSE
            EXIT WHEN _stream.expires_at IS NULL OR _stream.expires_at > _now;
            DELETE FROM vendostore_streams s WHERE s.shard = _shard AND s.id = _stream.id AND s.expires_at <= _now;
        END IF;
    END LOOP;

    IF created AND _data <> '' THEN
        INSERT INTO vendostore_stream_chunks (shard, stream_id, reaches, data)
        VALUES (_shard, _stream.id, _stream.size, _data);
    END IF;
    content_type := _stream.content_type;
    generation := _stream.generation;
    size := _stream.size;
    closed := _stream.closed;
    ttl_seconds := _stream.ttl_seconds;
    expires_at := _stream.expires_at;
END
$$
