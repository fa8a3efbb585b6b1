-- Makes appends in order, of any subjects, and gives a row for each. A refused one changes nothing.
-- outcome: 'added', 'repeated' (it has had its effect), or a refusal that appends.py words.
-- Lock: each stream's row. Only a lone append may _wait for it. The others skip it, as 'locked', so that a shared
-- commit never deadlocks, and never waits for one subject's transaction.
-- Indexes: vendostore_streams_name, the primary keys.
CREATE FUNCTION vendostore_append_chunks(
    _shards bigint[], _data bytea[], _appends json, _process bigint, _max_bytes bigint, _max_producers bigint,
    _wait boolean
) RETURNS TABLE (
    outcome text, stream_key bigint, generation bigint, size bigint, closed boolean, is_followed_elsewhere boolean,
    epoch bigint, producer_seq bigint
) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    _new record;
    _stream vendostore_streams;
    _now timestamptz;
BEGIN
    FOR _new IN SELECT * FROM ROWS FROM (
        unnest(_shards), unnest(_data), json_to_recordset(_appends) AS (
            subject text, name text, media_type text, close boolean, seq text, producer text, epoch bigint,
            producer_seq bigint
        )
    ) AS given (shard, data) LOOP
        IF _wait THEN
            SELECT * INTO _stream FROM vendostore_streams s
            WHERE s.shard = _new.shard AND s.subject = _new.subject AND s.name = _new.name FOR NO KEY UPDATE;
        ELSE
            SELECT * INTO _stream FROM vendostore_streams s
            WHERE s.shard = _new.shard AND s.subject = _new.subject AND s.name = _new.name
            FOR NO KEY UPDATE SKIP LOCKED;
        END IF;
        _now := clock_timestamp();
        epoch := NULL;
        producer_seq := NULL;
        IF _new.producer IS NOT NULL THEN
            SELECT p.epoch, p.seq INTO epoch, producer_seq FROM vendostore_stream_producers p
            WHERE p.shard = _new.shard AND p.stream_id = _stream.id AND p.name = _new.producer;
        END IF;

        outcome := CASE
            WHEN _stream.id IS NULL AND NOT _wait THEN 'locked'
            WHEN _stream.id IS NULL OR _stream.expires_at <= _now THEN 'absent'
            WHEN _new.epoch < epoch THEN 'fenced'
            WHEN _stream.closed AND (
                _new.data = ''
                OR _new.producer = _stream.closed_by AND _new.epoch = epoch AND _new.producer_seq = producer_seq
            ) THEN 'repeated'
            WHEN _stream.closed THEN 'closed'
            WHEN _new.media_type <> split_part(_stream.content_type, ';', 1) THEN 'other_type'
            WHEN _new.epoch = epoch AND _new.producer_seq <= producer_seq THEN 'repeated'
            WHEN _new.epoch > epoch AND _new.producer_seq > 0 THEN 'late_start'
            WHEN _new.producer_seq > coalesce(producer_seq + 1, 0) THEN 'gap'
            WHEN _new.seq <= _stream.last_seq THEN 'old_seq'
            WHEN _new.data <> '' AND _stream.size + length(_new.data) > _max_bytes THEN 'full'
            WHEN _new.producer IS NOT NULL AND epoch IS NULL AND _stream.producer_count >= _max_producers
                THEN 'crowded'
            ELSE 'added'
        END;

        IF outcome = 'added' THEN
            _stream.size := _stream.size + length(_new.data);
            _stream.closed := _new.close;
            IF _stream.ttl_seconds IS NOT NULL THEN
                _stream.expires_at := vendostore_renewed_expiry(_new.shard, _stream.expires_at, _stream.ttl_seconds);
            END IF;
            UPDATE vendostore_streams s SET
                size = _stream.size, closed = _new.close, closed_by = CASE WHEN _new.close THEN _new.producer END,
                last_seq = coalesce(_new.seq, s.last_seq), expires_at = _stream.expires_at,
                producer_count = s.producer_count + (_new.producer IS NOT NULL AND epoch IS NULL)::int
            WHERE s.shard = _new.shard AND s.id = _stream.id;
            IF _new.data <> '' THEN
                INSERT INTO vendostore_stream_chunks (shard, stream_id, reaches, data)
                VALUES (_new.shard, _stream.id, _stream.size, _new.data);
            END IF;
            IF epoch IS NOT NULL THEN
                UPDATE vendostore_stream_producers p SET epoch = _new.epoch, seq = _new.producer_seq
                WHERE p.shard = _new.shard AND p.stream_id = _stream.id AND p.name = _new.producer;
            ELSIF _new.producer IS NOT NULL THEN
                INSERT INTO vendostore_stream_producers (shard, stream_id, name, epoch, seq)
                VALUES (_new.shard, _stream.id, _new.producer, _new.epoch, _new.producer_seq);
            END IF;
            epoch := _new.epoch;
            producer_seq := _new.producer_seq;
        END IF;

        stream_key := _stream.id;
        generation := _stream.generation;
        size := _stream.size;
        closed := _stream.closed;
        is_followed_elsewhere := _stream.followed_until > _now AND _stream.followed_by <> _process;
        RETURN NEXT;
    END LOOP;
END
$$
