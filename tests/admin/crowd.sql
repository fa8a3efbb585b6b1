-- %(n)s threads, sessions, questions, messages, entries and passages. The older half belongs to one subject,
-- thread or session, which is the worst case for a plan that walks a primary key; the rest is spread thinly.
INSERT INTO vendostore_thread (public_id, subject, title)
SELECT 'crowd-' || i, CASE WHEN i <= %(n)s / 2 THEN 'crowd' ELSE 'crowd-' || i / 10 END, 'Thread ' || i
FROM generate_series(1, %(n)s) i;

INSERT INTO vendostore_session (public_id, subject) SELECT public_id, subject FROM vendostore_thread
WHERE public_id LIKE 'crowd-%%' ORDER BY id;

INSERT INTO vendostore_message (thread_id, public_id, seq, body)
SELECT CASE WHEN subject = 'crowd' THEN min(id) OVER () ELSE id END, public_id, id AS seq,
    '{"role":"user","content":"Hello"}'
FROM vendostore_thread WHERE public_id LIKE 'crowd-%%' ORDER BY id;

INSERT INTO vendostore_question
    (key, subject, public_id, session_id, session_name, is_call, prompt, created_at, expires_at, status)
SELECT gen_random_uuid(), subject, public_id, CASE WHEN subject = 'crowd' THEN min(id) OVER () ELSE id END,
    public_id, false, convert_to(repeat('x', 200), 'UTF8'), now(), now(), 'accept'
FROM vendostore_session WHERE public_id LIKE 'crowd-%%' ORDER BY id;

INSERT INTO vendostore_corpus (session_id) SELECT id FROM vendostore_session WHERE public_id LIKE 'crowd-%%' ORDER BY id;

INSERT INTO vendostore_entry (corpus_id, public_id, version, content, metadata, indexed)
SELECT CASE WHEN s.subject = 'crowd' THEN min(c.id) OVER () ELSE c.id END, s.public_id, 0, '"A note"', '{}', false
FROM vendostore_corpus c JOIN vendostore_session s ON s.id = c.session_id WHERE s.public_id LIKE 'crowd-%%' ORDER BY c.id;

INSERT INTO vendostore_passage (entry_id, position, start, stop, size, term_count, terms)
SELECT id, 0, 0, 6, 0, 0, '' FROM vendostore_entry WHERE public_id LIKE 'crowd-%%' ORDER BY id;

ANALYZE vendostore_thread, vendostore_session, vendostore_message, vendostore_question, vendostore_corpus,
    vendostore_entry, vendostore_passage;
