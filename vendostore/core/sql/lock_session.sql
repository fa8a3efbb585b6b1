-- Returns the key of a live session, locked until the transaction ends, and slides its expiry.
-- An expired session is removed first, so the write starts empty. An absent one is created, or gives NULL.
-- Lock: the session's row. Index: vendostore_session_id.
CREATE FUNCTION vendostore_lock_session(_subject text, _public_id text, _create boolean DEFAULT true)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    _session record;
BEGIN
    LOOP
        SELECT id, expires_at INTO _session FROM vendostore_session
        WHERE subject = _subject AND public_id = _public_id FOR NO KEY UPDATE;

        IF FOUND AND _session.expires_at <= clock_timestamp() THEN
            DELETE FROM vendostore_session WHERE id = _session.id;
        ELSIF FOUND THEN
            IF _session.expires_at IS NOT NULL THEN
                UPDATE vendostore_session
                SET expires_at = clock_timestamp() + make_interval(secs => ttl_seconds)
                WHERE id = _session.id;
            END IF;
            RETURN _session.id;
        END IF;

        IF NOT _create THEN
            RETURN NULL;
        END IF;
        INSERT INTO vendostore_session (subject, public_id) VALUES (_subject, _public_id)
        ON CONFLICT DO NOTHING;
    END LOOP;
END
$$
