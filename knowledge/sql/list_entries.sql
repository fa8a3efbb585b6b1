-- The entries of the subject's live session that pass a condition, in write order. Past the byte limit a row holds
-- only its position, except the first: lengths come from the rows' headers, so what will not be sent is not read.
-- It finds the corpus itself, because a cluster's node cannot call vendostore_find_corpus inside a statement.
-- Lock: none. Index: vendostore_entries_pkey.
WITH corpus AS MATERIALIZED (
    SELECT (SELECT c.id FROM vendostore_corpora c WHERE c.shard = %(shard)s AND c.session_id = s.id)
    FROM vendostore_sessions s
    WHERE s.shard = %(shard)s AND s.subject = %(subject)s AND s.public_id = %(name)s
        AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp())
)
SELECT position, public_id, CASE WHEN fits THEN content END AS content, CASE WHEN fits THEN metadata END AS metadata,
    revision, created_at
FROM (
    SELECT *, row_number() OVER page = 1
        OR sum(octet_length(content) + octet_length(metadata)) OVER page <= %(max_bytes)s AS fits
    FROM (
        SELECT e.position, e.public_id, e.content, e.metadata, e.revision, e.created_at
        FROM vendostore_entries e
        WHERE e.shard = %(shard)s AND e.corpus_id = (TABLE corpus)
            AND e.corpus_id BETWEEN (TABLE corpus) AND (TABLE corpus) AND e.position > %(after)s AND {condition}
        ORDER BY e.position LIMIT %(limit)s
    ) listed
    WINDOW page AS (ORDER BY position ROWS UNBOUNDED PRECEDING)
) measured
ORDER BY position
