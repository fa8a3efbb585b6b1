-- Whether the paused run `run` waits for a question that is still pending, or for a call that is still running.
-- Lock: none. Index: vendostore_questions_thread.
EXISTS (
    SELECT FROM vendostore_questions q JOIN vendostore_sessions s ON s.shard = q.shard AND s.id = q.session_id
    WHERE q.thread_name = run.thread_name AND q.shard = run.shard AND q.subject || '' = run.subject
      AND q.public_id = ANY(string_to_array(run.waits_for, '/'))
      AND CASE q.status WHEN 'pending' THEN q.expires_at WHEN 'accept' THEN
          CASE q.run_state WHEN 'running' THEN q.due_at END END > statement_timestamp()
      AND (s.expires_at IS NULL OR s.expires_at > statement_timestamp())
)
