-- One page of the paused runs that can go on: nobody holds them, and nothing that they wait for is open.
-- Lock: none. Index: vendostore_runs_subject, or vendostore_runs_age across subjects.
SELECT run.paused_at::text, run.id, {columns}
FROM vendostore_runs run JOIN vendostore_threads t ON t.shard = run.shard AND t.id = run.thread_id
WHERE {conditions} AND (run.due_at IS NULL OR run.due_at <= statement_timestamp())
  AND (t.expires_at IS NULL OR t.expires_at > statement_timestamp())
ORDER BY run.paused_at, run.id LIMIT %(size)s + 1
