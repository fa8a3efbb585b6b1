-- The first answer wins: returns the question only if this call closed it.
-- An accepted call stays due at the end of its thread, until it is claimed.
-- Lock: the session's row, then the question's. Index: vendostore_questions_key.
CREATE FUNCTION vendostore_close_question(
    _shard bigint, _subject text, _key uuid, _status text, _actor text,
    _person text DEFAULT NULL, _answer bytea DEFAULT NULL, _reason bytea DEFAULT NULL, _edited_input bytea DEFAULT NULL
) RETURNS SETOF vendostore_questions LANGUAGE plpgsql AS $$
DECLARE
    _now timestamptz;
    _closed vendostore_questions;
BEGIN
    PERFORM FROM vendostore_lock_question(_shard, _subject, _key);
    _now := clock_timestamp();
    UPDATE vendostore_questions
    SET status = _status, answer = _answer, reason = _reason, edited_input = _edited_input,
        answered_by = _actor, person = _person, resolved_at = _now, revision = revision + 1,
        due_at = CASE WHEN is_call AND _status = 'accept' THEN thread_expires_at END
    WHERE shard = _shard AND key = _key AND subject = _subject AND status = 'pending'
    RETURNING * INTO _closed;
    IF FOUND THEN
        PERFORM vendostore_note_event(_shard, _closed, 'question.closed', _status);
        RETURN NEXT _closed;
    END IF;
END
$$
