-- A toolset's revision and its tools' definitions, in order, from one snapshot. No row if it is absent.
-- Lock: none. Indexes: vendostore_toolset_name, vendostore_entry_order (list_entries.sql says why BETWEEN).
SELECT t.revision, ARRAY(SELECT e.metadata FROM vendostore_entry e WHERE e.corpus_id BETWEEN c.id AND c.id ORDER BY e.id)
FROM vendostore_toolset t JOIN vendostore_corpus c ON c.toolset_id = t.id
WHERE t.subject = %(subject)s AND t.name = %(name)s
