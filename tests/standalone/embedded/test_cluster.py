import os
import signal
import subprocess
import sys

import psycopg
import pytest
import redis

from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.privacy import make_private_folder, server_id
from vendostore.standalone.embedded.servers import attach
from vendostore.standalone.embedded.supervisor import LOG_BYTES


def test_postgres_is_durable_and_alike_on_every_system(home, query):
    expected = {
        "fsync": "on",
        "synchronous_commit": "on",
        "full_page_writes": "on",
        "data_checksums": "on",
        "server_encoding": "UTF8",
        "TimeZone": "UTC",
        "default_toast_compression": "lz4",
        "jit": "off",
        "listen_addresses": "",
        "max_connections": "300",
    }
    attach(home)
    settings = query(home, "SELECT json_object_agg(name, setting) FROM pg_settings")
    assert {name: settings[name] for name in expected} == expected
    locale = "SELECT datlocprovider::text || datlocale FROM pg_database WHERE datname = current_database()"
    assert query(home, locale) == "bC.UTF-8"
    assert query(home, "SELECT upper('ärger я')") == "ÄRGER Я"


def test_redis_has_no_port_and_keeps_nothing(home):
    attach(home)
    with redis.Redis.from_url(home.redis_url, decode_responses=True) as client:
        settings = client.config_get("port", "save", "appendonly")
    assert settings == {"port": "0", "save": "", "appendonly": "no"}


def test_logs_hold_no_payload(home, connect, eventually):
    attach(home)
    with connect(home) as connection:
        connection.execute("CREATE TEMP TABLE notes (body text UNIQUE); INSERT INTO notes VALUES ('hush')")
        for statement in ("INSERT INTO notes VALUES ('hush')", "SELECT 'hush'::int", "hush"):
            with pytest.raises(psycopg.Error, match="hush"):
                connection.execute(statement)
        os.kill(backend := connection.info.backend_pid, signal.SIGKILL)
    eventually(lambda: "shutting down" in home.log("postgres").read_text().partition(f"(PID {backend})")[2])
    assert "hush" not in home.log("postgres").read_text()


def test_logs_do_not_grow_without_bound(home, query, eventually):
    attach(home)
    log = home.log("postgres")
    query(home, f"DO $$ BEGIN RAISE LOG '%', repeat('x', {LOG_BYTES}); END $$")
    eventually(lambda: log.stat().st_size < LOG_BYTES)
    query(home, "DO $$ BEGIN RAISE LOG 'still writing'; END $$")
    assert "still writing" in log.read_text()
    assert log.stat().st_size < LOG_BYTES < log.with_suffix(".log.1").stat().st_size


def test_a_start_killed_during_initdb_is_made_good(new_home, user, query, eventually):
    home = new_home()
    process = user(home)
    eventually((home.run / "initdb" / "PG_VERSION").exists)
    process.kill()
    attach(home)
    assert query(home, "SELECT 1") == 1
    assert not (home.run / "initdb").exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"PG_VERSION": "17\n", "base": "rows"}, "data of PostgreSQL 17, .* runs PostgreSQL 18.*pg_dump"),
        ({"base": "rows"}, "has no PG_VERSION"),
    ],
)
def test_data_that_cannot_be_used_is_refused_and_left_alone(new_home, files, message):
    home = new_home()
    home.path.mkdir()
    make_private_folder(home.data, server_id())
    for name, text in files.items():
        (home.data / name).write_text(text)
    with pytest.raises(EmbeddedError, match=message):
        attach(home)
    assert {file.name: file.read_text() for file in home.data.iterdir()} == files


def test_a_backup_restores_into_a_new_home(home, new_home, query, tmp_path):
    def run(home, *arguments):
        return subprocess.run(
            [sys.executable, "-m", "vendostore.standalone.embedded", *arguments],
            env={**os.environ, "VENDOSTORE_HOME": str(home.path)},
            capture_output=True,
            text=True,
        )

    copy, dump = new_home(), tmp_path / "store.dump"
    assert "There is no store" in run(copy, "pg_dump").stderr
    attach(home)
    query(home, "CREATE EXTENSION vector; CREATE TABLE points AS SELECT '[3,4]'::vector AS point")
    assert run(home, "pg_dump", "--format=custom", f"--file={dump}").returncode == 0
    assert dump.stat().st_mode & 0o077 == 0
    assert run(copy, "pg_restore", "--dbname=vendostore", "--single-transaction", dump).returncode == 0
    attach(copy)
    assert query(copy, "SELECT vector_norm(point) FROM points") == 5
