-- For each subject with pending questions, a number that changes whenever that set does.
-- `InboxWatch.read` works out the same number.
-- Lock: none. Index: vendostore_question_due.
SELECT q.subject, sum(('x' || right(q.key::text, 12))::bit(48)::bigint)
FROM vendostore_question q JOIN vendostore_session s ON s.id = q.session_id
WHERE q.subject = ANY(%(subjects)s::text[]) AND q.status = 'pending' AND q.due_at > statement_timestamp()
  AND (s.expires_at IS NULL OR s.expires_at > statement_timestamp())
GROUP BY q.subject
