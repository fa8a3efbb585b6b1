-- The entry last written of those with the given id or identity digest.
-- Lock: none. Index: vendostore_entry_id or vendostore_entry_identity. The value is hidden from the planner,
-- which would read the whole table for one that is common in other corpora; no other index gives this order.
SELECT {columns} FROM vendostore_entry
WHERE corpus_id = (SELECT vendostore_find_corpus(%(subject)s, %(kind)s, %(name)s))
    AND {key} BETWEEN (SELECT %(value)s::text) AND (SELECT %(value)s::text)
ORDER BY {key} DESC, version DESC LIMIT 1
