-- Writes a batch whole or not at all, with adjacent new positions. It is a function because each statement in one
-- sees what committed during the wait for the lock, which a single statement with CTEs does not.
-- Refusals are returned, not raised, so that they leave a caller's transaction usable.
-- outcome: 'written', 'repeated', 'key_reused', 'wrong_tail' (seqs holds the true one) or 'foreign'.
-- Lock: the thread's row. Indexes: vendostore_message_id, vendostore_message_seq, vendostore_receipt_key.
CREATE FUNCTION vendostore_write_turn(
    _subject text, _thread_id text, _ids text[], _bodies text[], _title text, _expected_tail bigint,
    _prune boolean, _batch_id text, _key text, _digest text,
    OUT outcome text, OUT seqs bigint[], OUT revisions bigint[], OUT batch_id text
) LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    _thread record;
    _receipt record;
    _known record;
    _given record;
    _tail bigint;
    _next bigint;
    _previous bigint := -1;
BEGIN
    _thread := vendostore_lock_thread(_subject, _thread_id, coalesce(_expected_tail, -1) = -1);
    IF _thread.outcome = 'foreign' THEN
        outcome := 'foreign';
        RETURN;
    END IF;
    _next := _thread.next_seq;

    IF _key IS NOT NULL THEN
        SELECT * INTO _receipt FROM vendostore_receipt r WHERE r.thread_id = _thread.thread_key AND r.key = _key;
        IF FOUND THEN
            outcome := CASE WHEN _receipt.digest = _digest THEN 'repeated' ELSE 'key_reused' END;
            seqs := ARRAY(SELECT generate_series(_receipt.first_seq, _receipt.first_seq + cardinality(_ids) - 1));
            revisions := array_fill(1, ARRAY[cardinality(_ids)]);
            batch_id := _receipt.batch_id;
            RETURN;
        END IF;
    END IF;

    IF _expected_tail IS NOT NULL THEN
        SELECT coalesce(max(m.seq), -1) INTO _tail FROM vendostore_message m WHERE m.thread_id = _thread.thread_key;
        IF _tail <> _expected_tail THEN
            outcome := 'wrong_tail';
            seqs := ARRAY[_tail];
            RETURN;
        END IF;
    END IF;

    IF _batch_id IS NOT NULL THEN
        -- Minted ids are new, so there is nothing to look up.
        INSERT INTO vendostore_message (thread_id, public_id, seq, body)
        SELECT _thread.thread_key, given.id, _next + given.number - 1, given.body
        FROM unnest(_ids, _bodies) WITH ORDINALITY AS given (id, body, number);
        IF _key IS NOT NULL THEN
            INSERT INTO vendostore_receipt (thread_id, key, digest, batch_id, first_seq)
            VALUES (_thread.thread_key, _key, _digest, _batch_id, _next);
        END IF;
        seqs := ARRAY(SELECT generate_series(_next, _next + cardinality(_ids) - 1));
        revisions := array_fill(1, ARRAY[cardinality(_ids)]);
        _next := _next + cardinality(_ids);
    ELSE
        IF _prune THEN
            DELETE FROM vendostore_message m WHERE m.thread_id = _thread.thread_key AND m.public_id IN (
                SELECT stored.public_id FROM vendostore_message stored WHERE stored.thread_id = _thread.thread_key
                EXCEPT SELECT unnest(_ids)
            );
        END IF;
        FOR _given IN SELECT * FROM unnest(_ids, _bodies) AS given (id, body) LOOP
            SELECT m.id, m.seq, m.revision, m.body <> _given.body AS edited INTO _known FROM vendostore_message m
            WHERE m.thread_id = _thread.thread_key AND m.public_id = _given.id;
            IF NOT FOUND THEN
                INSERT INTO vendostore_message (thread_id, public_id, seq, body)
                VALUES (_thread.thread_key, _given.id, _next, _given.body);
                _known.seq := _next;
                _known.revision := 1;
                _next := _next + 1;
            ELSIF _known.edited OR (_prune AND _known.seq < _previous) THEN
                -- A pruning batch is the transcript, so a message that it puts after a newer one moves there.
                IF _prune AND _known.seq < _previous THEN
                    _known.seq := _next;
                    _next := _next + 1;
                END IF;
                _known.revision := _known.revision + 1;
                UPDATE vendostore_message m SET body = _given.body, seq = _known.seq, revision = _known.revision
                WHERE m.id = _known.id;
            END IF;
            _previous := _known.seq;
            seqs := array_append(seqs, _known.seq);
            revisions := array_append(revisions, _known.revision);
        END LOOP;
    END IF;

    UPDATE vendostore_thread t
    SET next_seq = _next,
        title = coalesce(_title, t.title),
        revision = t.revision + (_thread.outcome = 'locked' AND coalesce(_title, t.title) <> t.title)::int
    WHERE t.id = _thread.thread_key;
    outcome := 'written';
    batch_id := _batch_id;
END
$$
