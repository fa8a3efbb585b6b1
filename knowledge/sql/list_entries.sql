-- The live entries of the subject's live session that pass a condition, in order. Past the byte limit a row holds
-- only its place, except the first: lengths come from the rows' headers, so what will not be sent is not read.
-- It finds the corpus itself, because a cluster's node cannot call vendostore_find_corpus inside a statement.
-- Lock: none. Index: vendostore_entries_pkey or vendostore_entries_version, or for a prefix vendostore_entries_id.
WITH corpus AS MATERIALIZED (
    SELECT (SELECT c.id FROM vendostore_corpora c WHERE c.shard = %(shard)s AND c.session_id = s.id)
    FROM vendostore_sessions s
    WHERE s.shard = %(shard)s AND s.subject = %(subject)s AND s.public_id = %(name)s
        AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp())
)
SELECT place, CASE WHEN fits THEN public_id END AS public_id, CASE WHEN fits THEN content END AS content,
    CASE WHEN fits THEN metadata END AS metadata, revision, created_at, updated_at, ttl_seconds,
    CASE WHEN fits THEN payload END AS payload
FROM (
    SELECT *, row_number() OVER page = 1
        OR sum(octet_length(content) + octet_length(metadata) + coalesce(octet_length(payload), 0)) OVER page
            <= %(max_bytes)s AS fits
    FROM (
        SELECT e.{column} AS place, e.public_id, e.content, e.metadata, e.revision, e.created_at, e.updated_at,
            e.ttl_seconds, e.payload
        FROM vendostore_entries e
        WHERE e.shard = %(shard)s AND e.corpus_id = (TABLE corpus)
            AND e.corpus_id BETWEEN (TABLE corpus) AND (TABLE corpus) AND e.{column} {after} %(after)s
            AND (e.expires_at <= statement_timestamp()) IS NOT TRUE AND {condition}
        ORDER BY e.{column} {direction} LIMIT %(limit)s
    ) listed
    WINDOW page AS (ORDER BY place {direction} ROWS UNBOUNDED PRECEDING)
) measured
ORDER BY place {direction}
