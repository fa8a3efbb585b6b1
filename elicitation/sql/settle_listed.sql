-- Settles what a list is about to report.
-- Lock: the rows that are due, in order of id. Index: vendostore_question_due.
SELECT count(vendostore_settle_question(key)) FROM (
    SELECT q.key FROM vendostore_question q WHERE {owned} AND q.due_at <= statement_timestamp() ORDER BY q.id
) AS due
