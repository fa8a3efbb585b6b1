-- The entries that pass a condition, in write order. Past the byte limit a row holds only its key, except the
-- first: lengths come from the rows' headers, so content that will not be sent is not read.
-- Lock: none. Index: vendostore_entry_order. With `=` for BETWEEN, the planner would expect an average corpus,
-- and read the whole table for a small one that has huge neighbours.
WITH corpus AS MATERIALIZED (SELECT vendostore_find_corpus(%(subject)s, %(kind)s, %(name)s))
SELECT id, public_id, CASE WHEN fits THEN content END, CASE WHEN fits THEN metadata END, revision, created_at
FROM (
    SELECT *, row_number() OVER page = 1
        OR sum(octet_length(content) + octet_length(metadata)) OVER page <= %(max_bytes)s AS fits
    FROM (
        SELECT e.id, e.public_id, {content} AS content, e.metadata, e.revision, e.created_at
        FROM vendostore_entry e
        WHERE e.corpus_id BETWEEN (TABLE corpus) AND (TABLE corpus) AND e.id > %(after)s AND {condition}
        ORDER BY e.corpus_id, e.id LIMIT %(limit)s
    ) listed
    WINDOW page AS (ORDER BY id ROWS UNBOUNDED PRECEDING)
) measured
ORDER BY id
