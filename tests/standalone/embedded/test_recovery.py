import os
import shutil
import signal
import sys
from contextlib import suppress

import pytest
import redis

from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.servers import attach, detach, wait_until_stopped
from vendostore.standalone.embedded.supervisor import LOG_BYTES


@pytest.fixture
def kill(eventually):
    def kill_and_wait(home, name):
        pid = home.pid(name)
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: home.pid(name) != pid)

    return kill_and_wait


def answers(home):
    with redis.Redis.from_url(home.redis_url) as client:
        return client.ping()


def test_killed_servers_come_back_with_every_commit(home, query, kill, eventually):
    attach(home)
    query(home, "CREATE TABLE survivors (n int)")
    for count in (1, 2):
        query(home, "INSERT INTO survivors VALUES (1)")
        kill(home, "postgres")
        kill(home, "redis")
        assert eventually(lambda: query(home, "SELECT count(*) FROM survivors")) == count
        eventually(lambda: answers(home), redis.ConnectionError)


def test_crashed_backends_cost_a_restart_and_never_hold_up_the_stop(home, connect, eventually):
    attach(home)
    for _ in range(3):
        with eventually(lambda: connect(home)) as connection:
            old = home.pid("postgres")
            os.kill(connection.info.backend_pid, signal.SIGKILL)
        eventually(lambda old=old: home.pid("postgres") not in (old, None))
    detach(home)
    wait_until_stopped(home, timeout=30)


def test_no_new_postgres_starts_beside_an_orphan(home, connect, query, eventually):
    attach(home)
    old = home.pid("postgres")
    with connect(home) as connection:
        orphan = connection.info.backend_pid
        os.kill(orphan, signal.SIGSTOP)
        try:
            os.kill(old, signal.SIGKILL)
            os.kill(redis_pid := home.pid("redis"), signal.SIGKILL)
            eventually(lambda: home.pid("redis") not in (redis_pid, None))  # the supervisor has looked
            assert home.pid("postgres") == old
        finally:
            with suppress(ProcessLookupError):
                os.kill(orphan, signal.SIGCONT)
    assert eventually(lambda: query(home, "SELECT 1"))


@pytest.mark.parametrize("newcomer", [False, True])
def test_the_next_attach_adopts_the_servers_of_a_killed_supervisor(
    home, user, connect, query, kill, eventually, newcomer
):
    attach(home)
    with connect(home) as connection:
        kill(home, "supervisor")
        if newcomer:
            user(home).communicate()
        else:
            attach(home)
        assert home.pid("supervisor")
        assert connection.execute("SELECT 1").fetchone() == (1,)
    kill(home, "redis")
    eventually(lambda: answers(home), redis.ConnectionError)
    detach(home)
    wait_until_stopped(home)


def test_a_start_after_a_power_cut_ignores_a_pid_that_is_now_another_programs(home, user, query, kill):
    process = user(home)
    old = process.stdout.readline().strip()
    query(home, "CREATE TABLE before_the_cut AS SELECT 7 AS n")
    kill(home, "supervisor")
    kill(home, "postgres")
    process.kill()
    bystander = home.pid("redis")  # alive, and of the same user as PostgreSQL
    for file in (home.lock("postgres"), home.data / "postmaster.pid", *home.sockets.glob(".s.*.lock")):
        file.write_text(file.read_text().replace(old, str(bystander), 1))
    attach(home)
    assert query(home, "SELECT n FROM before_the_cut") == 7
    assert home.pid("redis") == bystander


def test_sigterm_makes_the_supervisor_stop_the_servers_cleanly(home):
    attach(home)
    os.kill(home.pid("supervisor"), signal.SIGTERM)
    wait_until_stopped(home)
    assert home.log("postgres").read_text().endswith("database system is shut down\n")
    attach(home)
    assert answers(home)


def test_deleted_sockets_come_back(home, query, eventually):
    attach(home)
    # Once the supervisor has cut this log, it has seen Redis listen.
    home.log("redis").write_bytes(b"\n" * (LOG_BYTES + 1))
    eventually(lambda: home.log("redis").stat().st_size < LOG_BYTES)
    shutil.rmtree(home.sockets, ignore_errors=True)
    assert eventually(lambda: query(home, "SELECT 1"))
    eventually(lambda: answers(home), redis.ConnectionError)


def test_a_server_that_cannot_start_says_why_and_starts_once_mended(home, query):
    settings = home.data / "postgresql.auto.conf"
    good = settings.read_text()
    settings.write_text("shared_buffers = 'plenty'\n")
    try:
        with pytest.raises(EmbeddedError, match=r"(?s)postgres server does not start.*shared_buffers"):
            attach(home)
        wait_until_stopped(home)  # a failed attach is no user
    finally:
        settings.write_text(good)
    attach(home)
    assert query(home, "SELECT 1") == 1


def test_a_supervisor_that_cannot_start_says_why(home, monkeypatch, tmp_path):
    (tmp_path / "platformdirs.py").write_text("raise ImportError('a broken install')")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [str(tmp_path), *sys.path])
        with pytest.raises(EmbeddedError, match=r"(?s)supervisor does not start.*a broken install"):
            attach(home)
