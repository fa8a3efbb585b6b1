-- Inserts or edits one message and returns its revision, or nothing if it is unchanged.
-- Lock: the caller holds the thread. Index: vendostore_message_id.
WITH touched AS (
    UPDATE vendostore_thread SET next_seq = greatest(next_seq, %(seq)s::bigint + 1) WHERE id = %(thread)s
)
INSERT INTO vendostore_message AS stored (thread_id, public_id, seq, body)
VALUES (%(thread)s, %(id)s, %(seq)s, %(body)s)
ON CONFLICT (thread_id, public_id) DO UPDATE
SET seq = excluded.seq, body = excluded.body, revision = stored.revision + 1
WHERE (stored.seq, stored.body) <> (excluded.seq, excluded.body)
RETURNING revision
