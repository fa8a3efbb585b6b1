-- Copies a thread's messages, up to a position, into a new thread, and returns the position after them.
-- Lock: the caller holds both threads. Index: vendostore_message_seq.
WITH copied AS (
    INSERT INTO vendostore_message (thread_id, public_id, seq, body, created_at)
    SELECT %(copy)s, public_id, seq, body, created_at FROM vendostore_message
    WHERE thread_id = %(source)s AND seq <= %(through)s
    RETURNING seq
)
SELECT coalesce(max(seq) + 1, 0) FROM copied
