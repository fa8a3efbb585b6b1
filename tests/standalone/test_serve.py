"""The ready-made server as real processes, on homes of their own."""

import itertools
import os
import re
import signal
import subprocess
import sys
from urllib.parse import quote

import httpx
import pytest

from tests.support.servers import ROOT, bearer, run_command
from tests.support.waiting import race, wait_until
from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.servers import wait_until_stopped


@pytest.fixture
def home(tmp_path):
    yield Home(tmp_path / "home")
    wait_until_stopped(Home(tmp_path / "home"))


def test_first_start_then_kill_9_of_everything_keeps_every_acknowledged_write(home, start_server):
    env = {"VENDOSTORE_HOME": str(home.path)}
    first = start_server(env=env)
    agent_key, answer_key = re.findall(r"vsk_\S+", first.output)
    api = httpx.Client(headers=bearer(agent_key))
    assert api.get(f"{first.url}/v1/subject").json()["scopes"] == ["read", "write"]
    assert api.get(f"{first.url}/v1/subject", headers=bearer(answer_key)).json()["scopes"] == ["answer"]
    acknowledged = []

    def write():
        for number in itertools.count():
            api.post(
                f"{first.url}/v1/threads/t/messages", json={"messages": [{"n": number}]}
            ).raise_for_status()
            acknowledged.append({"n": number})

    def kill():
        wait_until(lambda: len(acknowledged) > 50)
        pids = [home.pid(name) for name in ("supervisor", "postgres", "redis")]
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        first.kill()

    stopped_by, killed = race(write, kill)
    assert isinstance(stopped_by, httpx.HTTPError) and killed is None

    second = start_server(env=env)
    assert "vsk_" not in second.output
    stored = [item["message"] for item in api.get(f"{second.url}/v1/threads/t/messages").json()["items"]]
    assert stored[: len(acknowledged)] == acknowledged
    assert len(stored) <= len(acknowledged) + 1

    # A database restart costs at worst a 503, and no restart of ours.
    old_postgres = home.pid("postgres")
    os.kill(old_postgres, signal.SIGINT)
    wait_until(lambda: home.pid("postgres") not in (None, old_postgres))
    statuses = []
    wait_until(
        lambda: statuses.append(api.get(f"{second.url}/v1/threads/t").status_code) or statuses[-1] == 200
    )
    assert set(statuses) <= {200, 503}
    assert [api.get(f"{second.url}/v1/threads/t").status_code for _ in range(20)] == [200] * 20


def test_several_workers_serve_and_stop_on_sigterm(start_server, api):
    server = start_server("--workers", "2")
    assert api.get(f"{server.url}/v1/subject").status_code == 200
    server.stop()
    assert "Traceback" not in server.output


def test_database_url_starts_nothing_and_needs_a_secret(database, home):
    shared = Home.locate()
    env = {
        "VENDOSTORE_HOME": str(home.path),
        "DATABASE_URL": f"postgres://vendostore@{quote(str(shared.sockets), safe='')}/vendostore",
    }
    refused = run_command("purge_expired", env=env)
    assert (refused.returncode, refused.stderr.split(".")[0]) == (
        1,
        "vendostore: SECRET_KEY is required with DATABASE_URL",
    )
    assert run_command("purge_expired", "--dry-run", env={**env, "SECRET_KEY": "x" * 50}).returncode == 0
    wrong = run_command(
        "purge_expired", env={**env, "SECRET_KEY": "x", "DATABASE_URL": "mysql://me:hush@db/x"}
    )
    assert ("DATABASE_URL must look like" in wrong.stderr, "hush" in wrong.stderr) == (True, False)
    assert not home.path.exists()


def test_importing_the_settings_and_the_application_starts_nothing(home):
    env = {**os.environ, "VENDOSTORE_HOME": str(home.path)}
    subprocess.run([sys.executable, "-c", "import config.asgi"], env=env, cwd=ROOT, check=True)
    assert [file.name for file in home.path.iterdir()] == ["secret_key"]


def test_open_leaves_a_scripts_time_zone_logging_and_environment_alone(database):
    script = """
import logging, os, time, vendostore
before = dict(os.environ), time.tzname, logging.root.handlers[:]
vendostore.open(subject="s").threads.list("t")
assert (dict(os.environ), time.tzname, logging.root.handlers) == before
"""
    subprocess.run([sys.executable, "-c", script], env={**os.environ, "TZ": "JST-9"}, cwd=ROOT, check=True)
