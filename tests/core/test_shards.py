"""The shard rule, read from the catalogue: all of a subject's rows can live on one node."""

import hashlib
import uuid

import pytest
from django.db import transaction

from tests.operations.subjects import fill
from vendostore.contract.errors import ThreadNotOwned
from vendostore.core.db import borrowing, rows, shard_of
from vendostore.core.db.shards import shard_sql

GLOBAL = {
    f"vendostore_{name}"
    for name in ("api_key", "login_counter", "markers", "notifiers", "thread_owners", "unowned_question_ids")
}
_TABLES = "SELECT oid, relname::text AS name FROM pg_class WHERE relname ^@ 'vendostore_' AND relkind = 'r'"
_BREACHES = f"""WITH tables AS (
    SELECT t.*, (
        SELECT attnum FROM pg_attribute
        WHERE attrelid = t.oid AND attname = 'shard' AND atttypid = 'bigint'::regtype AND attnotnull
    ) AS shard FROM ({_TABLES}) t WHERE name <> ALL(%(global)s)
)
SELECT name || ' has no shard' FROM tables WHERE shard IS NULL
UNION ALL SELECT name || ' has no primary key' FROM tables
WHERE NOT EXISTS (SELECT FROM pg_index WHERE indrelid = tables.oid AND indisprimary)
UNION ALL SELECT indexrelid::regclass || ' is unique across shards'
FROM tables JOIN pg_index ON indrelid = tables.oid
WHERE indisunique AND shard <> ALL(indkey)
UNION ALL SELECT conname || ' leaves its shard' FROM pg_constraint
LEFT JOIN tables child ON child.oid = conrelid LEFT JOIN tables parent ON parent.oid = confrelid
WHERE contype = 'f' AND coalesce(child.oid, parent.oid) IS NOT NULL
    AND (confkey[array_position(conkey, child.shard)] = parent.shard) IS NOT TRUE
UNION ALL SELECT tgname || ' is a trigger' FROM pg_trigger
WHERE NOT tgisinternal AND tgrelid IN (SELECT oid FROM tables)
UNION ALL SELECT proname || ' takes no shard' FROM pg_proc
WHERE proname ^@ 'vendostore_' AND (proargnames[1] IN ('_shard', '_shards')) IS NOT TRUE"""


@borrowing
def breaches():
    return [line for (line,) in rows(_BREACHES, {"global": list(GLOBAL)})]


def test_every_table_and_function_keeps_the_shard_rule(database):
    assert breaches() == []


@pytest.mark.parametrize(
    ("change", "breach"),
    [
        ("CREATE TABLE vendostore_x (id int PRIMARY KEY)", "vendostore_x has no shard"),
        ("CREATE TABLE vendostore_x (shard bigint NOT NULL)", "vendostore_x has no primary key"),
        (
            "CREATE TABLE vendostore_x (id int PRIMARY KEY, shard bigint NOT NULL)",
            "vendostore_x_pkey is unique across shards",
        ),
        (
            "CREATE TABLE vendostore_x (shard bigint PRIMARY KEY, a bigint, "
            "CONSTRAINT x FOREIGN KEY (shard, a) REFERENCES vendostore_toolsets (id, shard))",
            "x leaves its shard",
        ),
        (
            "CREATE TRIGGER x BEFORE UPDATE ON vendostore_toolsets "
            "FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
            "x is a trigger",
        ),
        ("CREATE FUNCTION vendostore_x() RETURNS int RETURN 1", "vendostore_x takes no shard"),
    ],
)
def test_a_breach_is_found(local, change, breach):
    with transaction.atomic():
        rows(change)
        assert breaches() == [breach]
        transaction.set_rollback(True)


def test_sql_and_python_agree_on_a_subjects_shard(database):
    assert shard_of("alice") == 0x2BD806C97F0E00AF
    for subject in "alice", "zoë", "注文 😀", "a\\b":
        assert borrowing(rows)(f"SELECT {shard_sql('%(s)s')}", {"s": subject}) == [(shard_of(subject),)]


def test_subjects_that_share_a_shard_share_nothing_else(local, monkeypatch):
    monkeypatch.setattr("vendostore.core.db.shards.hashlib.sha256", _colliding(local.subject))
    twin, thread = local.as_subject(f"twin of {local.subject}"), uuid.uuid4().hex
    assert shard_of(twin.subject) == shard_of(local.subject)
    fill(local, thread)

    assert twin.threads.list_threads().items == twin.threads.list(thread) == twin.knowledge.scan("s1") == []
    assert (
        twin.sessions.list().items == twin.elicitation.list().items == twin.tools.search("billing", "a") == []
    )
    with pytest.raises(ThreadNotOwned):
        twin.threads.append(thread, [{}])
    twin.erase()
    assert local.threads.list(thread) and local.knowledge.scan("s1") and local.tools.get("billing")


def _colliding(subject, sha256=hashlib.sha256):
    return lambda data=b"": sha256(subject.encode() if data == f"twin of {subject}".encode() else data)
