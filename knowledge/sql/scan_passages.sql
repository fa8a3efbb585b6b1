-- Exact search on pgvector: the evidence for every live passage that passes the filter, packed for NumPy, and
-- the ids and positions of the entries that `naming` mentions. No row if the corpus has changed model meanwhile.
-- Vectors have length 1, so their inner product is the cosine. OFFSET 0 keeps the join within this corpus.
-- Lock: none. Indexes: vendostore_entries_pkey, vendostore_passages_pkey.
SELECT coalesce(found.passages, ''), coalesce(found.occurrences, ''), found.named_ids, found.named_keys
FROM vendostore_corpora c, LATERAL (
    SELECT
        string_agg(
            int8send(p.id) || int8send(e.position) || int4send(p.term_count)
                || float4send(coalesce(-(p.embedding <#> (%(vectors)b::vector[])[1]), 0)::real),
            ''
        ) AS passages,
        string_agg(
            CASE WHEN cardinality(%(terms)b::text[]) > 0 THEN (
                SELECT string_agg(int8send(p.id) || int4send(array_position(%(terms)b::text[], term)), '')
                FROM unnest(string_to_array(p.terms, ' ')) term WHERE term = ANY(%(terms)b::text[])
            ) END,
            ''
        ) AS occurrences,
        array_agg(e.public_id::text) FILTER (WHERE strpos(%(naming)s, e.public_id) > 0) AS named_ids,
        array_agg(e.position) FILTER (WHERE strpos(%(naming)s, e.public_id) > 0) AS named_keys
    FROM vendostore_entries e, LATERAL (
        SELECT * FROM vendostore_passages WHERE shard = %(shard)s AND corpus_id = %(corpus)s AND entry_id = e.id OFFSET 0
    ) p
    WHERE e.shard = %(shard)s AND e.corpus_id = %(corpus)s
        AND (e.expires_at <= statement_timestamp()) IS NOT TRUE AND {filter}
) found
WHERE c.shard = %(shard)s AND c.id = %(corpus)s AND c.model = %(model)s AND c.width = %(width)s
