-- Writes a batch whole or not at all, with adjacent new positions. It is a function because each statement in one
-- sees what committed during the wait for the lock, which a single statement with CTEs does not.
-- Refusals are returned, not raised, so that they leave a caller's transaction usable.
-- outcome: 'written' (now, or by an earlier try of _request), 'repeated' (under _key), 'key_reused',
-- 'wrong_tail' (seqs holds the true one), 'wrong_revision' (batch_id holds the message's id, and revisions its
-- true one), 'absent' (with _must_exist), 'paused' (unless _holds_run) or 'foreign'.
-- Lock: the request, then the thread's row.
-- Indexes: vendostore_messages_id, vendostore_messages_pkey, vendostore_receipts_key.
CREATE FUNCTION vendostore_write_turn(
    _shard bigint, _subject text, _thread_id text, _ids text[], _bodies text[], _title text, _expected_tail bigint,
    _prune boolean, _batch_id text, _key text, _digest text, _request uuid, _holds_run boolean,
    _must_exist boolean, _expected_revisions jsonb,
    OUT outcome text, OUT seqs bigint[], OUT revisions bigint[], OUT batch_id text
) LANGUAGE plpgsql AS $$
DECLARE
    _count int := cardinality(_ids);
    _earlier bigint[];
    _thread record;
    _receipt record;
    _known record;
    _given record;
    _guard record;
    _revision bigint;
    _tail bigint;
    _next bigint;
    _floor bigint;
    _top bigint;
    _previous bigint := -1;
    _added bigint := 0;
    _changed text[] := '{}';
BEGIN
    batch_id := _batch_id;
    IF _request IS NOT NULL THEN
        SELECT * INTO batch_id, _earlier FROM vendostore_begin_request(_shard, _request, _batch_id);
    END IF;
    IF _earlier IS NOT NULL THEN
        outcome := 'written';
        seqs := _earlier[:_count];
        revisions := _earlier[_count + 1:];
        RETURN;
    END IF;

    <<writing>>
    BEGIN
        -- A thread is created only for a write that cannot then be refused.
        _thread := vendostore_lock_thread(
            _shard, _subject, _thread_id,
            NOT _must_exist AND coalesce(_expected_tail, -1) = -1
                AND (_expected_revisions @? '$.* ? (@ != null)') IS NOT TRUE
        );
        outcome := _thread.outcome;
        EXIT writing WHEN outcome = 'foreign' OR (outcome = 'absent' AND _must_exist);
        _next := _thread.next_seq;

        IF _key IS NOT NULL THEN
            SELECT * INTO _receipt FROM vendostore_receipts r
            WHERE r.shard = _shard AND r.thread_id = _thread.thread_key AND r.key = _key;
            IF FOUND THEN
                outcome := CASE WHEN _receipt.digest = _digest THEN 'repeated' ELSE 'key_reused' END;
                seqs := ARRAY(SELECT generate_series(_receipt.first_seq, _receipt.first_seq + _count - 1));
                revisions := array_fill(1, ARRAY[_count]);
                batch_id := _receipt.batch_id;
                EXIT writing;
            END IF;
        END IF;

        IF NOT _holds_run THEN
            PERFORM FROM vendostore_runs r WHERE r.shard = _shard AND r.thread_id = _thread.thread_key;
            IF FOUND THEN
                outcome := 'paused';
                EXIT writing;
            END IF;
        END IF;

        IF _expected_tail IS NOT NULL THEN
            SELECT coalesce(max(m.seq), -1) INTO _tail FROM vendostore_messages m
            WHERE m.shard = _shard AND m.thread_id = _thread.thread_key;
            IF _tail <> _expected_tail THEN
                outcome := 'wrong_tail';
                seqs := ARRAY[_tail];
                EXIT writing;
            END IF;
        END IF;

        IF _expected_revisions IS NOT NULL THEN
            FOR _guard IN SELECT key AS id, value::bigint AS revision FROM jsonb_each_text(_expected_revisions) LOOP
                SELECT m.revision INTO _revision FROM vendostore_messages m
                WHERE m.shard = _shard AND m.thread_id = _thread.thread_key AND m.public_id = _guard.id;
                IF _revision IS DISTINCT FROM _guard.revision THEN
                    outcome := 'wrong_revision';
                    batch_id := _guard.id;
                    revisions := ARRAY[_revision];
                    EXIT writing;
                END IF;
            END LOOP;
        END IF;

        IF _batch_id IS NOT NULL THEN
            -- Minted ids are new, so there is nothing to look up, and no old revision to stay clear of.
            _top := 1;
            INSERT INTO vendostore_messages (shard, thread_id, public_id, seq, body)
            SELECT _shard, _thread.thread_key, given.id, _next + given.number - 1, given.body
            FROM unnest(_ids, _bodies) WITH ORDINALITY AS given (id, body, number);
            IF _key IS NOT NULL THEN
                INSERT INTO vendostore_receipts (shard, thread_id, key, digest, batch_id, first_seq)
                VALUES (_shard, _thread.thread_key, _key, _digest, _batch_id, _next);
            END IF;
            seqs := ARRAY(SELECT generate_series(_next, _next + _count - 1));
            revisions := array_fill(1, ARRAY[_count]);
            _next := _next + _count;
            _added := _count;
        ELSE
            IF _prune THEN
                _changed := ARRAY(
                    SELECT stored.public_id::text FROM vendostore_messages stored
                    WHERE stored.shard = _shard AND stored.thread_id = _thread.thread_key
                    EXCEPT SELECT unnest(_ids)
                );
                DELETE FROM vendostore_messages m
                WHERE m.shard = _shard AND m.thread_id = _thread.thread_key AND m.public_id = ANY(_changed);
                IF FOUND THEN
                    _added := -cardinality(_changed);
                    _floor := _thread.top_revision;
                END IF;
            END IF;
            FOR _given IN SELECT * FROM unnest(_ids, _bodies) AS given (id, body) LOOP
                SELECT m.seq, m.revision, m.body <> _given.body AS edited INTO _known FROM vendostore_messages m
                WHERE m.shard = _shard AND m.thread_id = _thread.thread_key AND m.public_id = _given.id;
                IF NOT FOUND THEN
                    _known.seq := _next;
                    _known.revision := _thread.revision_floor + 1;
                    _next := _next + 1;
                    _added := _added + 1;
                    INSERT INTO vendostore_messages (shard, thread_id, public_id, seq, body, revision)
                    VALUES (_shard, _thread.thread_key, _given.id, _known.seq, _given.body, _known.revision);
                ELSIF _known.edited OR (_prune AND _known.seq < _previous) THEN
                    -- A pruning batch is the transcript, so a message that it puts after a newer one moves there.
                    IF _prune AND _known.seq < _previous THEN
                        _known.seq := _next;
                        _next := _next + 1;
                    END IF;
                    _known.revision := _known.revision + 1;
                    _changed := array_append(_changed, _given.id);
                    UPDATE vendostore_messages m SET body = _given.body, seq = _known.seq, revision = _known.revision
                    WHERE m.shard = _shard AND m.thread_id = _thread.thread_key AND m.public_id = _given.id;
                END IF;
                _previous := _known.seq;
                _top := greatest(_top, _known.revision);
                seqs := array_append(seqs, _known.seq);
                revisions := array_append(revisions, _known.revision);
            END LOOP;
        END IF;

        IF _title IS NOT NULL THEN
            UPDATE vendostore_threads t SET title = _title, revision = t.revision + (_thread.outcome = 'locked')::int
            WHERE t.shard = _shard AND t.id = _thread.thread_key AND t.title <> _title;
        END IF;
        PERFORM vendostore_touch_thread(_shard, _thread.thread_key, _next, _floor, _top, _added, _changed);
        outcome := 'written';
    END;

    IF _request IS NOT NULL THEN
        PERFORM vendostore_end_request(_shard, _request, CASE outcome WHEN 'written' THEN seqs || revisions END);
    END IF;
END
$$
