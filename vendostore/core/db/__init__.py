"""Using the database: connections, statements and SQL functions, shards, and what models are made of."""

from vendostore.core.db.arrays import texts
from vendostore.core.db.borrowing import borrowing, release
from vendostore.core.db.connections import atomic, connection, in_transaction, on_commit
from vendostore.core.db.shards import owner, shard_of
from vendostore.core.db.sql_files import load_sql
from vendostore.core.db.statements import rows

__all__ = [
    "atomic",
    "borrowing",
    "connection",
    "in_transaction",
    "load_sql",
    "on_commit",
    "owner",
    "release",
    "rows",
    "shard_of",
    "texts",
]
