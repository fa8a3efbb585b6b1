"""Round trips, and work that must not grow with what else is stored."""

import pytest
from django.db import connection, transaction

from tests.knowledge.samples import noted
from tests.support.queries import round_trips
from vendostore.core.db import borrowing, rows

_TUPLES_READ = """SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
    WHERE relname ~ '^vendostore_(entries|passages)'"""
_ANALYZE = "ANALYZE vendostore_entries, vendostore_passages, vendostore_corpora"


def numbered(count, start=0):
    return [
        {"id": str(at), "content": f"note {at}", "embedding": [1, at], "metadata": {"identity_key": str(at)}}
        for at in range(start, start + count)
    ]


def tuples_read(call):
    with transaction.atomic():
        before = rows(_TUPLES_READ)[0][0]
        call()
        return rows(_TUPLES_READ)[0][0] - before


def test_each_hot_call_is_one_round_trip(local, quick):
    local.tools.put("t", [{"name": "x"}])
    calls = {
        "first write": lambda: quick.put_many("s", noted(*["a note"] * 300)),
        "first search": lambda: quick.semantic_query("s", "note"),
        "search": lambda: quick.semantic_query("s", "note", filter={"seq": 1}),
        "write": lambda: quick.put("s", "x", {"identity_key": "k"}, id="a"),
        "search after a write": lambda: quick.semantic_query("s", "note"),
        "get": lambda: quick.get("s", "a"),
        "has_artifact": lambda: quick.has_artifact("s", "k"),
        "get_artifact": lambda: quick.get_artifact("s", "k"),
        "list_artifacts": lambda: quick.list_artifacts("s"),
        "scan": lambda: quick.scan("s"),
        "fingerprint": lambda: quick.fingerprint("s"),
        "delete": lambda: quick.delete("s", "a"),
        "search after a delete": lambda: quick.semantic_query("s", "note"),
        "tool search": lambda: local.tools.search("t", "x"),
        "tool lookup": lambda: local.tools.lookup("t", "x"),
    }
    for name, call in calls.items():
        with round_trips() as sent:
            call()
        assert len(sent) == 1, name


@pytest.mark.parametrize("statistics", ["empty", "emptied", "one neighbour", "many neighbours", "true"])
def test_reads_and_writes_touch_no_other_sessions_rows(local, source, statistics):
    knowledge, others = local.knowledge, local.as_subject(f"not-{local.subject}")
    borrowing(rows)("TRUNCATE vendostore_corpora CASCADE")
    if statistics in ("emptied", "one neighbour"):
        others.knowledge.put_many("s", numbered(3500))
    if statistics == "emptied":
        others.erase()
    for number in range(200 if statistics == "many neighbours" else 0):
        others.knowledge.put_many(f"s{number}", numbered(3))
    borrowing(rows)(_ANALYZE)
    knowledge.put_many("s", numbered(50))
    knowledge.put_many("big", numbered(5000))
    local.tools.put("t", [{"name": "x"}])
    if statistics == "true":
        borrowing(rows)(_ANALYZE)
    knowledge.warm("big")

    assert 50 <= tuples_read(lambda: knowledge.semantic_query("s", "note", embedding=[1, 0])) <= 150
    assert tuples_read(lambda: knowledge.list_artifacts("s")) <= 150
    assert tuples_read(lambda: knowledge.scan("s")) <= 75
    assert tuples_read(lambda: local.tools.put("t", [{"name": "x"}])) <= 10
    for session in "s", "big":
        assert 1 <= tuples_read(lambda s=session: knowledge.get_artifact(s, "7")) <= 5
        assert 1 <= tuples_read(lambda s=session: knowledge.get(s, "7")) <= 5
        assert tuples_read(lambda s=session: knowledge.put_many(s, numbered(2, 49))) <= 20
    if source == "mirror":
        assert tuples_read(lambda: knowledge.semantic_query("big", embedding=[1, 0])) <= 20
    assert tuples_read(lambda: knowledge.delete("big", "7")) <= 20
    local.erase()


def test_wide_vectors_stay_inline(local):
    out_of_line = "SELECT pg_relation_size(reltoastrelid) FROM pg_class WHERE relname = 'vendostore_passages'"
    before = borrowing(rows)(out_of_line)
    vector = [1 / (at + 1) for at in range(1536)]
    local.knowledge.put_many("s", [{"content": "some words " * 60, "embedding": vector}] * 400)
    assert borrowing(rows)(out_of_line)[0][0] <= before[0][0]


def test_writes_and_searches_work_while_django_logs_queries(quick, source, settings):
    settings.DEBUG = True
    quick.put("s", "x")
    assert quick.semantic_query("s", "x")
    assert any("vendostore_write_entries" in query["sql"] for query in connection.queries)


def test_artifacts_are_read_by_index_when_the_statistics_know_only_one_key(local):
    def fill(session, keys):
        local.knowledge.put_many(session, [{"content": "", "metadata": {"identity_key": k}} for k in keys])

    with transaction.atomic():
        rows("TRUNCATE vendostore_entries CASCADE")
        fill("same", ["one"] * 2000)
        rows("ANALYZE vendostore_entries")
        fill("distinct", map(str, range(300)))
        assert tuples_read(lambda: local.knowledge.list_artifacts("distinct")) <= 3 * 2300
        assert tuples_read(lambda: local.knowledge.list_artifacts("same")) <= 4 * 2300
        for session in "same", "distinct":
            assert tuples_read(lambda s=session: local.knowledge.get_artifact(s, "one")) <= 5
        transaction.set_rollback(True)
