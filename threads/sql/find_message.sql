-- A message's revision, and the id of the message at a position. Either may be NULL.
-- Lock: the caller holds the thread. Indexes: vendostore_message_id, vendostore_message_seq.
SELECT
    (SELECT revision FROM vendostore_message WHERE thread_id = %(thread)s AND public_id = %(id)s),
    (SELECT public_id FROM vendostore_message WHERE thread_id = %(thread)s AND seq = %(seq)s)
