-- The entry last written of those with the given id or identity digest.
-- Lock: none. Index: vendostore_entry_id or vendostore_entry_identity. `+ 0` keeps the planner from walking
-- the whole corpus by version instead.
SELECT {columns} FROM vendostore_entry
WHERE corpus_id = (SELECT vendostore_find_corpus(%(subject)s, %(kind)s, %(name)s)) AND {key} = %(value)s
ORDER BY version + 0 DESC LIMIT 1
