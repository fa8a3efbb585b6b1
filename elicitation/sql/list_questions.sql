-- One page of questions of live sessions, by the time they were made: a list can span sessions and subjects,
-- so no counter could order it. Rows past the byte limit are not sent; `found` counts them too.
-- Lock: none. Index: vendostore_questions_subject, or another of the table's under a filter.
SELECT created_at::text AS made, id, found, {columns} FROM (
    SELECT *, count(*) OVER () AS found,
        sum(octet_length(prompt) + coalesce(octet_length(answer), 0) + coalesce(octet_length(reason), 0)) OVER (
            ORDER BY created_at {direction}, id {direction} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS bytes_before
    FROM (
        SELECT q.* FROM vendostore_questions q JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
        WHERE {conditions} AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp())
        ORDER BY q.created_at {direction}, q.id {direction} LIMIT %(size)s + 1
    ) AS candidates
) AS sized
WHERE coalesce(bytes_before, 0) < %(max_bytes)s
ORDER BY created_at {direction}, id {direction} LIMIT %(size)s
