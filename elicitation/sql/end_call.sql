-- Gives an accepted call its last state, unless it has one: 'succeeded' or 'failed', with the runner's outcome, or
-- 'interrupted' or 'withdrawn'.
-- Lock: the question's row. Index: vendostore_questions_key.
CREATE FUNCTION vendostore_end_call(_shard bigint, _key uuid, _state text, _outcome bytea)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _question vendostore_questions;
BEGIN
    UPDATE vendostore_questions SET run_state = _state, outcome = _outcome, due_at = NULL, revision = revision + 1
    WHERE shard = _shard AND key = _key AND run_state IN ('', 'running') RETURNING * INTO _question;
    IF FOUND THEN
        PERFORM vendostore_note_event(_shard, _question, 'call.finished', _state);
    END IF;
END
$$
