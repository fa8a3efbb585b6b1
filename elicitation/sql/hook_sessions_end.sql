-- Tells of the open questions that are about to go with their sessions.
-- Lock: the caller holds the sessions' rows; then the questions'. Index: vendostore_questions_session.
CREATE FUNCTION vendostore_hook_sessions_end(_shard bigint, _keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _open vendostore_questions;
BEGIN
    FOR _open IN
        SELECT * FROM vendostore_questions
        WHERE shard = _shard AND session_id = ANY(_keys)
          AND (status = 'pending' OR status = 'accept' AND is_call AND run_state IN ('', 'running'))
        ORDER BY id FOR NO KEY UPDATE
    LOOP
        IF _open.status = 'pending' THEN
            PERFORM vendostore_note_event(
                _shard, _open, 'question.closed',
                CASE WHEN _open.expires_at <= clock_timestamp() THEN 'expired' ELSE 'cancel' END
            );
        ELSE
            PERFORM vendostore_note_event(
                _shard, _open, 'call.finished', CASE _open.run_state WHEN '' THEN 'withdrawn' ELSE 'interrupted' END
            );
        END IF;
    END LOOP;
END
$$
