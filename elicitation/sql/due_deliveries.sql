-- A notifier's deliveries that are due. An event waits for the first attempt at its question's earlier ones.
-- Lock: none, since a cluster locks only within a shard. Indexes: vendostore_deliveries_due and _question.
SELECT d.shard, d.id FROM vendostore_deliveries d
WHERE d.notifier_id = %(notifier)s AND d.due_at <= statement_timestamp() AND NOT EXISTS (
    SELECT FROM vendostore_deliveries earlier
    WHERE earlier.shard = d.shard AND earlier.question_key = d.question_key AND earlier.notifier_id + 0 = d.notifier_id
      AND earlier.created_at < d.created_at AND earlier.delivered_at IS NULL AND earlier.last_error = ''
    OFFSET 0
)
ORDER BY d.due_at LIMIT %(count)s
