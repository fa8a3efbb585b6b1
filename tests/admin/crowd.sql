-- %(n)s threads, sessions, questions, messages, entries and passages. The older half belongs to one subject,
-- thread or session, which is the worst case for a plan that walks a primary key; the rest is spread thinly.
INSERT INTO vendostore_threads (shard, public_id, subject, title)
SELECT 0, 'crowd-' || i, CASE WHEN i <= %(n)s / 2 THEN 'crowd' ELSE 'crowd-' || i / 10 END, 'Thread ' || i
FROM generate_series(1, %(n)s) i;

INSERT INTO vendostore_sessions (shard, public_id, subject) SELECT 0, public_id, subject FROM vendostore_threads
WHERE public_id LIKE 'crowd-%%' ORDER BY id;

INSERT INTO vendostore_messages (shard, thread_id, public_id, seq, body)
SELECT 0, CASE WHEN subject = 'crowd' THEN min(id) OVER () ELSE id END, public_id, id AS seq,
    '{"role":"user","content":"Hello"}'
FROM vendostore_threads WHERE public_id LIKE 'crowd-%%' ORDER BY id;

INSERT INTO vendostore_questions
    (shard, key, subject, public_id, session_id, session_name, is_call, exclusive, prompt,
    created_at, expires_at, status)
SELECT 0, gen_random_uuid(), subject, public_id, CASE WHEN subject = 'crowd' THEN min(id) OVER () ELSE id END,
    public_id, false, true, convert_to(repeat('x', 200), 'UTF8'), clock_timestamp(), now(), 'accept'
FROM vendostore_sessions WHERE public_id LIKE 'crowd-%%' ORDER BY id;

INSERT INTO vendostore_corpora (shard, session_id)
SELECT 0, id FROM vendostore_sessions WHERE public_id LIKE 'crowd-%%' ORDER BY id;

INSERT INTO vendostore_entries (shard, position, corpus_id, public_id, version, content, metadata, indexed)
SELECT 0, c.id, CASE WHEN s.subject = 'crowd' THEN min(c.id) OVER () ELSE c.id END, s.public_id, 0, '"A note"', '{}', false
FROM vendostore_corpora c JOIN vendostore_sessions s ON s.id = c.session_id WHERE s.public_id LIKE 'crowd-%%' ORDER BY c.id;

INSERT INTO vendostore_passages (shard, corpus_id, entry_id, position, start, stop, size, term_count, terms)
SELECT 0, corpus_id, id, 0, 0, 6, 0, 0, '' FROM vendostore_entries WHERE public_id LIKE 'crowd-%%' ORDER BY id;

ANALYZE vendostore_threads, vendostore_sessions, vendostore_messages, vendostore_questions, vendostore_corpora,
    vendostore_entries, vendostore_passages;
