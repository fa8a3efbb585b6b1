-- Takes or renews the claim on a call that the caller has locked and checked, and gives the lease's end.
-- A renewal is no revision.
-- Lock: held already. Index: vendostore_questions_key.
CREATE FUNCTION vendostore_hold_claim(_shard bigint, _subject text, _key uuid, _lease text, _seconds float8)
RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    _due_at timestamptz := clock_timestamp() + make_interval(secs => _seconds);
BEGIN
    UPDATE vendostore_questions
    SET revision = revision + (run_state = '')::int, run_state = 'running', lease = _lease, due_at = _due_at
    WHERE shard = _shard AND key = _key AND subject = _subject;
    PERFORM vendostore_note_claim(_shard, _key);
    RETURN _due_at;
END
$$
