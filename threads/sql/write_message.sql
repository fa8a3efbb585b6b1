-- Inserts or edits one message and returns its revision, or nothing if it is unchanged.
-- Lock: the caller holds the thread. Index: vendostore_messages_id.
INSERT INTO vendostore_messages AS stored (shard, thread_id, public_id, seq, body, revision)
VALUES (%(shard)s, %(thread)s, %(id)s, %(seq)s, %(body)s, %(first_revision)s)
ON CONFLICT (thread_id, public_id, shard) WHERE public_id IS NOT NULL DO UPDATE
SET seq = excluded.seq, body = excluded.body, revision = stored.revision + 1
WHERE (stored.seq, stored.body) <> (excluded.seq, excluded.body)
RETURNING revision
