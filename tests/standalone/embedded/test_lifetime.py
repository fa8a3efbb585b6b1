import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from vendostore.standalone.embedded.servers import attach, detach, wait_until_stopped


def test_racing_first_users_share_servers_that_the_last_one_stops(new_home, user, query):
    home = new_home()
    *others, last = users = [user(home) for _ in range(3)]
    assert {int(process.stdout.readline()) for process in users} == {home.pid("postgres")}
    for process in others:
        process.kill()
        process.wait()
    with pytest.raises(TimeoutError):
        wait_until_stopped(home, timeout=0.3)
    assert query(home, "SELECT current_database()") == "vendostore"
    last.kill()
    wait_until_stopped(home)
    assert "database system is shut down" in home.log("postgres").read_text()
    assert not home.sockets.exists()


def test_threads_attach_once_and_one_detach_undoes_it(home, query):
    barrier = threading.Barrier(6)

    def use(_):
        barrier.wait()
        attach(home)
        with redis.Redis.from_url(home.redis_url) as client:
            return query(home, "SELECT pg_postmaster_start_time()"), client.info()["process_id"]

    with ThreadPoolExecutor(6) as pool:
        ((_, redis_pid),) = set(pool.map(use, range(6)))
    assert redis_pid == home.pid("redis")
    detach(home)
    wait_until_stopped(home)


def test_an_idle_connection_does_not_hold_up_the_stop(home, connect):
    attach(home)
    with connect(home):
        detach(home)
        wait_until_stopped(home, timeout=30)


def test_a_user_who_arrives_during_the_stop_gets_running_servers(home, query, eventually):
    attach(home)
    for _ in range(2):
        old = home.pid("redis")
        detach(home)
        eventually(lambda old=old: home.pid("redis") != old)
        attach(home)
        assert query(home, "SELECT 1") == 1
        assert home.pid("redis") not in (old, None)


def test_ctrl_c_reaches_the_user_but_not_the_servers(home, user, query):
    # A test run in the background inherits an ignored SIGINT.
    starter = user(
        home, start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    starter.stdout.readline()
    attach(home)
    names = ("postgres", "redis", "supervisor")
    pids = [home.pid(name) for name in names]
    assert starter.pid not in [os.getsid(pid) for pid in pids]
    os.killpg(starter.pid, signal.SIGINT)
    assert starter.wait(timeout=30) == -signal.SIGINT
    assert starter.communicate(timeout=30)[0] == ""  # and nothing keeps its output open
    assert query(home, "SELECT 1") == 1
    assert [home.pid(name) for name in names] == pids


@pytest.mark.parametrize("leaver", ["parent", "child"])
def test_after_a_fork_each_process_is_a_user(home, python, query, leaver):
    script = f"""
        from vendostore.standalone.embedded.servers import attach, detach
        attach(home)
        if ("parent" if os.fork() else "child") == {leaver!r}:
            detach(home)
            print("left")
        else:
            sys.stdin.read()
    """
    process = python(home, script)
    assert process.stdout.readline() == "left\n"
    with pytest.raises(TimeoutError):
        wait_until_stopped(home, timeout=0.3)
    assert query(home, "SELECT 1") == 1
    process.communicate()
    wait_until_stopped(home)


def test_deleting_the_home_ends_its_servers(new_home, connect, eventually):
    home = new_home()
    attach(home)
    with connect(home) as connection:
        # Moved first, because a server that writes meanwhile could make the deletion fail.
        shutil.rmtree(home.path.rename(home.path.with_name("gone")), ignore_errors=True)
        eventually(lambda: connection.closed or not connection.execute("SELECT 1"))


def test_a_home_with_any_name_works(new_home, query):
    home = new_home("""Zoë's "données", 100% $HOME #1 \\ """ + "x" * 120)
    attach(home)
    assert query(home, "SELECT 1") == 1
    with redis.Redis.from_url(home.redis_url) as client:
        assert client.ping()
