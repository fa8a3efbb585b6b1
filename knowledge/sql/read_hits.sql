-- The entries of the given passages. An edit replaces passages, so one that is still there is unchanged.
-- Lock: none. Indexes: the primary keys.
SELECT p.id, p.start, p.stop, e.public_id, e.content, e.metadata, e.revision, e.created_at
FROM vendostore_passage p JOIN vendostore_entry e ON e.id = p.entry_id
WHERE p.id = ANY(%(passages)s::bigint[])
