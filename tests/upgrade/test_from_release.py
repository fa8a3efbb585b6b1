"""What the released code stored opens whole, and the two releases get along."""

import json
import sys

import httpx
import psycopg
import pytest

import vendostore
from tests.support.servers import ROOT, bearer
from tests.support.waiting import wait_until
from vendostore import errors

OPEN = ["-c", "import vendostore; vendostore.open(subject='zoë')"]
CATALOGUE = """
SELECT concat_ws(' ', relname, relkind, reloptions) FROM pg_class WHERE relnamespace = 'public'::regnamespace
UNION ALL SELECT concat_ws(' ', attrelid::regclass, attnum, attname, format_type(atttypid, atttypmod),
    attnotnull, attstorage, attidentity, attcollation::regcollation, pg_get_expr(adbin, adrelid))
FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid::regclass::text ^@ 'vendostore_' AND attnum > 0
UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION ALL SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid)) FROM pg_constraint
WHERE connamespace = 'public'::regnamespace
UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE proname ^@ 'vendostore_'
UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
ORDER BY 1"""
MANY_MESSAGES = """INSERT INTO vendostore_message (thread_id, public_id, seq, body)
SELECT id, n, n, '{}' FROM vendostore_thread, generate_series(100, 45000) n WHERE public_id = 'first'"""


def serve(start_server, database, code):
    return start_server(env=database.env(code), command=[sys.executable, str(code / "manage.py")])


def test_every_read_is_the_same_after_the_upgrade(old, filled, released, start_server):
    before = old.program(released, "read")
    assert all(
        word in str(before) for word in ("openai_agents", "Hit(", "Artifact(", "ToolHit(", "Execution(")
    )
    server = serve(start_server, old, ROOT)

    assert old.program(ROOT, "read") == before
    assert old.program(released, "read", server.url, filled[1]["live"]) == before
    with pytest.raises(errors.Unauthenticated):
        vendostore.connect(server.url, filled[1]["revoked"], subject="zoë").describe()
    old.program(ROOT, "go_on", filled[1]["call"])
    left = "SELECT count(*) FROM vendostore_{}"
    assert [old.sql(left.format(table)) for table in ("messages", "passages", "questions")] == [[(0,)]] * 3


def test_an_upgraded_schema_and_its_functions_equal_a_fresh_installs(old, empty):
    old.migrate()
    empty.run(ROOT, *OPEN)
    fresh = empty.sql(CATALOGUE)
    assert any("vendostore_write_turn_" in line for (line,) in fresh)
    assert old.sql(CATALOGUE) == fresh


def test_the_released_migrations_still_make_the_released_tables(old, empty):
    for app in "vendostore", "vendostore_threads", "vendostore_knowledge", "vendostore_elicitation":
        empty.run(ROOT, "manage.py", "migrate", app, "0001")

    def tables(database):
        ours = [line for (line,) in database.sql(CATALOGUE) if "vendostore_" in line]
        return [line for line in ours if "FUNCTION" not in line and "login_counter" not in line]

    assert tables(empty) == tables(old)


def test_an_export_in_format_1_imports(old, empty, released):
    for subject in "zoë", "bob":
        data = old.run(released, "manage.py", "export_subject", subject)
        assert json.loads(data.partition("\n")[0])["format"] == 1
        empty.run(ROOT, "manage.py", "import_subject", "-", "--resume-approved", input=data)
    assert empty.program(ROOT, "read") == old.program(released, "read")


def test_only_serve_and_migrate_upgrade_a_shared_database(old):
    before = old.sql(CATALOGUE)
    assert "run `vendostore migrate`" in old.run(ROOT, *OPEN, fails=True)
    assert "run `vendostore migrate`" in old.run(ROOT, "manage.py", "purge_expired", fails=True)
    assert old.sql(CATALOGUE) == before


def test_open_upgrades_an_embedded_store(old, released, tmp_path, monkeypatch):
    monkeypatch.setattr(old, "env", lambda code: {"VENDOSTORE_HOME": str(tmp_path), "PYTHONPATH": str(code)})
    turn = "import vendostore; print(vendostore.open(subject='s').threads.append('t', [{}])[0].seq)"
    assert [old.run(code, "-c", turn) for code in (released, ROOT)] == ["0\n", "1\n"]


def test_a_killed_upgrade_goes_on_where_it_stopped_and_shows_its_progress(old):
    old.sql(MANY_MESSAGES)
    count = old.sql("SELECT count(*) FROM vendostore_message")
    # The third batch waits at this row, for as long as the lock is held.
    old.sql("""CREATE FUNCTION stall() RETURNS bool LANGUAGE sql AS
            'SELECT pg_advisory_xact_lock(7); SELECT true';
        CREATE FUNCTION plant() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
            IF to_regclass('vendostore_messages') IS NOT NULL AND to_regclass('planted') IS NULL THEN
                CREATE TABLE planted ();
                ALTER TABLE vendostore_messages ADD CHECK (seq <> 25000 OR stall());
            END IF;
        END $$;
        CREATE EVENT TRIGGER plant ON ddl_command_end WHEN TAG IN ('CREATE INDEX')
        EXECUTE FUNCTION plant()""")
    stalled = "SELECT now() - query_start > '1.1 s' FROM pg_stat_activity WHERE wait_event = 'advisory'"
    with psycopg.connect(old.url) as holder:
        holder.execute("SELECT pg_advisory_xact_lock(7)")
        first = old.start(ROOT, "manage.py", "migrate")
        wait_until(lambda: old.sql(stalled), 90)
        first.kill()
        first.communicate()
        assert old.sql("SELECT count(*) FROM vendostore_messages") == [(20_000,)]
        assert "run `vendostore migrate`" in old.run(ROOT, *OPEN, fails=True)
        old.sql("SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE wait_event = 'advisory'")
        second = old.start(ROOT, "manage.py", "migrate")
        wait_until(lambda: old.sql(stalled) == [(True,)], 90)
    progress = second.communicate()[1]

    assert second.returncode == 0, progress
    assert "Upgrading vendostore_messages" in progress and f"30000/{count[0][0]}" in progress
    assert old.sql("SELECT count(*) FROM vendostore_messages") == count
    old.run(ROOT, *OPEN)


def test_an_old_worker_left_running_fails_cleanly_and_changes_nothing(old, filled, released, start_server):
    server = serve(start_server, old, released)
    headers = {**bearer(filled[1]["live"]), "Vendostore-Subject": "bob"}
    with httpx.Client(base_url=f"{server.url}/v1", headers=headers, verify=False) as api:
        assert api.get("/threads/second").status_code == 200
        old.migrate()
        before = old.program(ROOT, "read")
        replies = [
            api.post("/threads/second/messages", json={"messages": [{}]}),
            api.patch("/threads/second", json={"title": "new"}),
            api.put("/sessions/new"),
            api.post("/sessions/own/entries", json={"entries": [{"content": "x", "embedding": [1, 2, 3]}]}),
            api.put("/toolsets/new", json={"tools": []}),
            api.post("/elicitations/lasting/result", json={"status": "accept"}),
            *map(api.delete, ("/threads/second", "/sessions/s1", "/toolsets/billing", "/subject")),
            api.get("/threads/second"),
        ]
        assert {reply.json()["error"]["code"] for reply in replies} == {"internal"}
        assert api.get(f"{server.url}/readyz").status_code == 503
    old.run(released, "manage.py", "purge_expired", fails=True)
    assert old.program(ROOT, "read") == before


def test_todays_client_works_with_a_released_server(old, filled, released, start_server):
    server = serve(start_server, old, released)
    assert old.program(ROOT, "read", server.url, filled[1]["live"]) == old.program(released, "read")
    with vendostore.connect(server.url, filled[1]["live"], subject="new") as store:
        written = store.threads.append("new", [{}]) + store.threads.upsert_many("new", [{"id": "a"}])
        assert [each.seq for each in written] == [0, 1]
        assert store.knowledge.put("s", "x", embedding=[1]).revision == 1
