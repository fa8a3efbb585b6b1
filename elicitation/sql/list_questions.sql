-- One page of questions of live sessions. Rows past the byte limit are not sent; `found` counts them too.
-- Lock: none. Index: vendostore_question_subject, or _session, _due or _resumable under those filters.
SELECT id, found, {columns} FROM (
    SELECT *, count(*) OVER () AS found,
        sum(octet_length(prompt) + coalesce(octet_length(answer), 0))
            OVER (ORDER BY id {direction} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
    FROM (
        SELECT q.* FROM vendostore_question q JOIN vendostore_session s ON s.id = q.session_id
        WHERE {conditions} AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp())
        ORDER BY q.id {direction} LIMIT %(size)s + 1
    ) AS candidates
) AS sized
WHERE coalesce(bytes_before, 0) < %(max_bytes)s
ORDER BY id {direction} LIMIT %(size)s
