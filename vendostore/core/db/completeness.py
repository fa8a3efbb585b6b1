"""Work on all of a subject's data must not pass over an app that this process has not loaded."""

from vendostore.contract.errors import Unavailable
from vendostore.core.db import connection, owner, rows
from vendostore.core.domains import domains

# For each table, its subject column if it has one, and otherwise its shard column. The corpora of 0.1.0
# have neither, so any row of theirs may be the subject's.
_TABLES_OF_SUBJECTS = """SELECT relname::text, max(attname::text)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relname ^@ 'vendostore_' AND relkind = 'r' AND pg_table_is_visible(pg_class.oid)
        AND (attname IN ('shard', 'subject') OR relname ^@ 'vendostore_corpus' AND attname = 'id')
    GROUP BY relname ORDER BY relname"""


def require_every_app(subject: str, done: str) -> None:
    """`done` is the work's past participle, as in "erased"."""
    known = {model._meta.db_table for domain in domains() for model in domain.get_models()}
    for table, column in rows(_TABLES_OF_SUBJECTS):
        whose = f"{column} = %({column})s" if column in ("shard", "subject") else "true"
        holds_any = f"SELECT 1 FROM {connection().ops.quote_name(table)} WHERE {whose} LIMIT 1"
        if table not in known and rows(holds_any, owner(subject)):
            raise Unavailable(
                f"Nothing was {done}: the subject may have data in {table}, whose app is not loaded here. "
                "Rename any module of yours called threads, knowledge or elicitation, add the app to "
                "INSTALLED_APPS, or upgrade vendostore.",
                reason="missing_app",
            )
