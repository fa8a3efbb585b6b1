-- A toolset's passages, if they were embedded by this model, for a new catalogue to use again.
-- Lock: none. Indexes: vendostore_entry_order (list_entries.sql says why BETWEEN), vendostore_passage_entry.
SELECT e.public_id, CASE WHEN p.position = 0 THEN e.content END, p.start, p.stop, p.terms, vector_send(p.embedding)
FROM vendostore_corpus c
JOIN vendostore_entry e ON e.corpus_id BETWEEN c.id AND c.id,
LATERAL (SELECT * FROM vendostore_passage WHERE entry_id = e.id OFFSET 0) p
WHERE c.id = (SELECT vendostore_find_corpus(%(subject)s, %(kind)s, %(name)s)) AND c.model = %(model)s
ORDER BY e.id, p.position
