-- Takes or renews the claim on a call that the caller has locked and checked. A renewal is no revision.
-- Lock: held already. Index: the unique key.
UPDATE vendostore_question
SET revision = revision + (run_state = '')::int, run_state = 'running', lease = %(lease)s,
    due_at = clock_timestamp() + make_interval(secs => %(seconds)s)
WHERE key = %(key)s AND subject = %(subject)s
RETURNING due_at
