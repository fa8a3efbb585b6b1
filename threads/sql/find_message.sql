-- A message's revision, and the id of the message at a position. Either may be NULL.
-- Lock: the caller holds the thread. Indexes: vendostore_messages_id, vendostore_messages_pkey.
SELECT
    (SELECT revision FROM vendostore_messages WHERE shard = %(shard)s AND thread_id = %(thread)s AND public_id = %(id)s),
    (SELECT public_id FROM vendostore_messages WHERE shard = %(shard)s AND thread_id = %(thread)s AND seq = %(seq)s)
