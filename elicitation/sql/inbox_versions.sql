-- For each subject who has questions to answer, a number that changes whenever that set does.
-- `InboxWatch.read` works out the same number.
-- Lock: none. Index: vendostore_questions_inbox.
SELECT coalesce(q.approver, q.subject), sum(('x' || right(q.key::text, 12))::bit(48)::bigint)
FROM vendostore_questions q JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
WHERE {whose} AND q.status = 'pending' AND q.due_at > statement_timestamp()
  AND (s.expires_at IS NULL OR s.expires_at > statement_timestamp())
GROUP BY 1
