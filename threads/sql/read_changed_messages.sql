-- The messages that were edited, inserted or removed after a version. A removed one has only its id.
-- One that now stands past the follower's position is left out, since it comes with the new messages.
-- Lock: none. Indexes: vendostore_changes_message, vendostore_messages_id.
SELECT c.public_id, m.seq, m.revision, m.body, m.created_at
FROM vendostore_changes c LEFT JOIN LATERAL (
    SELECT * FROM vendostore_messages m
    WHERE m.shard = c.shard AND m.thread_id = c.thread_id AND m.public_id = c.public_id OFFSET 0
) m ON true
WHERE c.shard = %(shard)s AND c.thread_id = %(key)s AND c.changed_at > %(version)s
  AND (m.seq IS NULL OR m.seq <= %(after)s)
ORDER BY m.seq, c.public_id
