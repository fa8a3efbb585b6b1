-- Every change of a question's state passes here, in its transaction. It leaves a delivery for each notifier that
-- wants the event, and reports it to Python, which wakes the waiters and sends the signals after the commit.
-- Lock: the caller holds the question's row. The notifiers are few, and read whole.
CREATE FUNCTION vendostore_note_event(_shard bigint, _question vendostore_questions, _type text, _status text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _id uuid := gen_random_uuid();
    _now timestamptz := clock_timestamp();
    _data json := json_build_object(
        'subject', _question.subject, 'id', _question.public_id, 'approver', _question.approver,
        'session_id', _question.session_name, 'thread_id', _question.thread_name, 'status', _status
    );
    _notifier bigint;
BEGIN
    FOR _notifier IN
        SELECT id FROM vendostore_notifiers
        WHERE for_subject IS NULL OR for_subject = coalesce(_question.approver, _question.subject)
    LOOP
        INSERT INTO vendostore_deliveries
            (shard, subject, notifier_id, event_id, question_key, type, data, created_at, due_at)
        VALUES (_shard, _question.subject, _notifier, _id, _question.key, _type, _data::text, _now, _now);
    END LOOP;
    RAISE INFO USING ERRCODE = 'VS001', MESSAGE = json_build_object('type', _type, 'data', _data)::text;
END
$$
