-- Gives the key of a live session, locked until the transaction ends, and slides its expiry.
-- An expired session is removed first. An absent one gives NULL or, with _create, starts from its tombstone.
-- Lock: the session's row. Index: vendostore_sessions_id.
CREATE FUNCTION vendostore_lock_session(
    _shard bigint, _subject text, _public_id text, _create boolean,
    OUT session_key bigint, OUT created boolean, OUT revision_floor bigint
) LANGUAGE plpgsql AS $$
DECLARE
    _session record;
    _past record;
    _now timestamptz;
    _expires_at timestamptz;
BEGIN
    created := false;
    LOOP
        SELECT s.id, s.ttl_seconds, s.expires_at, s.revision_floor INTO _session FROM vendostore_sessions s
        WHERE s.shard = _shard AND s.subject = _subject AND s.public_id = _public_id FOR NO KEY UPDATE;
        _now := clock_timestamp();

        IF FOUND AND _session.expires_at <= _now THEN
            PERFORM vendostore_remove_sessions(_shard, ARRAY[_session.id], true);
        ELSIF FOUND THEN
            IF _session.ttl_seconds IS NOT NULL THEN
                _expires_at := _now + make_interval(secs => _session.ttl_seconds);
                UPDATE vendostore_sessions SET expires_at = _expires_at WHERE shard = _shard AND id = _session.id;
            END IF;
            session_key := _session.id;
            revision_floor := _session.revision_floor;
            RETURN;
        END IF;

        IF NOT _create THEN
            RETURN;
        END IF;
        INSERT INTO vendostore_sessions (shard, subject, public_id) VALUES (_shard, _subject, _public_id)
        ON CONFLICT DO NOTHING RETURNING id INTO session_key;
        EXIT WHEN FOUND;
    END LOOP;

    -- Only now: the insert has waited for whoever was removing the last session of this id.
    _past := vendostore_take_tombstone(_shard, _subject, 'session', _public_id);
    created := true;
    revision_floor := _past.top_revision;
    IF _past.revision > 0 THEN
        _expires_at := clock_timestamp() + make_interval(secs => _past.ttl_seconds);
        UPDATE vendostore_sessions
        SET revision = _past.revision + 1, top_revision = _past.top_revision, revision_floor = _past.top_revision,
            ttl_seconds = _past.ttl_seconds, expires_at = _expires_at
        WHERE shard = _shard AND id = session_key;
    END IF;
END
$$
