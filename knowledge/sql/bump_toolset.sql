-- Creates the toolset or raises its revision.
-- Lock: the toolset's row. Index: vendostore_toolset_name.
INSERT INTO vendostore_toolset AS t (subject, name) VALUES (%(subject)s, %(name)s)
ON CONFLICT (subject, name) DO UPDATE SET revision = t.revision + 1
RETURNING id, revision
