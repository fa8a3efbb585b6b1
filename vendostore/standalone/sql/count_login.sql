-- Adds one to each counter, starting a new window where the last has ended, and returns the counts.
-- Lock: the counters, in the order of their keys, so that racing logins count exactly and cannot deadlock.
-- Index: the primary key.
INSERT INTO vendostore_login_counter AS c (key, kind, failures, expires_at)
SELECT key, kind, 1, now() + %(window)s
FROM unnest(%(keys)s::text[], %(kinds)s::text[]) AS given (key, kind) ORDER BY key
ON CONFLICT (key) DO UPDATE SET
    failures = CASE WHEN c.expires_at <= now() THEN 1 ELSE c.failures + 1 END,
    expires_at = CASE WHEN c.expires_at <= now() THEN excluded.expires_at ELSE c.expires_at END
RETURNING kind, failures, ceil(extract(epoch FROM expires_at - now()))::int
