-- Locks the subject's live thread until the transaction ends. An expired thread is removed first, whoever's it was.
-- outcome: 'locked', 'created' (only with _create), 'absent' or 'foreign'.
-- Lock: the thread's row, never another subject's live one. Index: vendostore_thread_id.
CREATE FUNCTION vendostore_lock_thread(
    _subject text, _public_id text, _create boolean,
    OUT outcome text, OUT thread_key bigint, OUT next_seq bigint
) LANGUAGE plpgsql AS $$
DECLARE
    _expires_at timestamptz;
BEGIN
    LOOP
        SELECT t.id, t.next_seq, t.expires_at INTO thread_key, next_seq, _expires_at FROM vendostore_thread t
        WHERE t.public_id = _public_id AND t.subject || '' = _subject FOR NO KEY UPDATE;
        -- The || keeps the planner off the listing's index, which holds all of the subject's threads.
        IF FOUND AND (_expires_at IS NULL OR _expires_at > clock_timestamp()) THEN
            outcome := 'locked';
            RETURN;
        END IF;

        DELETE FROM vendostore_thread t WHERE t.public_id = _public_id AND t.expires_at <= clock_timestamp();
        thread_key := NULL;
        IF EXISTS (SELECT FROM vendostore_thread t WHERE t.public_id = _public_id AND t.subject <> _subject) THEN
            outcome := 'foreign';
            RETURN;
        ELSIF NOT _create THEN
            outcome := 'absent';
            RETURN;
        END IF;

        INSERT INTO vendostore_thread AS t (subject, public_id) VALUES (_subject, _public_id)
        ON CONFLICT DO NOTHING RETURNING t.id, t.next_seq INTO thread_key, next_seq;
        IF FOUND THEN
            outcome := 'created';
            RETURN;
        END IF;
    END LOOP;
END
$$
