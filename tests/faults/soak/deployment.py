"""Two workers on an embedded home of their own, and the ways to kill their parts."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.servers import Server, run_command
from tests.support.waiting import wait_until
from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.servers import wait_until_stopped

PARTS = ("worker", "redis", "postgres")
LEASE_SECONDS = 4

_WORKERS = 2
_RECOVERY_SECONDS = 90


class Deployment:
    """The product restarts what is killed: `serve` its workers, and the supervisor its servers.

    `serve` keeps the port meanwhile, so the clients can never reach anything else on it.
    """

    def __init__(self, folder):
        self.home = Home(folder)
        self._killed_workers = set()

    def __enter__(self):
        self.env = {
            "VENDOSTORE_HOME": str(self.home.path),
            "VENDOSTORE_LEASE_SECONDS": str(LEASE_SECONDS),
            "VENDOSTORE_PURGE_INTERVAL_SECONDS": "2",
            # Empty means embedded: the soak must never reach a developer's own servers.
            "DATABASE_URL": "",
            "REDIS_URL": "",
        }
        self.server = Server("--workers", str(_WORKERS), env=self.env)
        try:
            self.server.__enter__()
            self._wait_for_workers()
        except BaseException:
            self.__exit__()
            raise
        self.agent_key, self.answer_key = re.findall(r"vsk_\S+", self.server.output)
        return self

    def __exit__(self, *exception):
        self.server.stop()
        wait_until_stopped(self.home)

    def add_notifier(self, url):
        return run_command("add_notifier", "soak", url, env=self.env, check=True).stdout.strip()

    def kill(self, part, random):
        """`kill -9` one part, and return once it serves again."""
        if part == "worker":
            pid = random.choice(self._workers())
            os.kill(pid, signal.SIGKILL)
            self._killed_workers.add(pid)
            return self._wait_for_workers()
        pid = self.home.pid(part)
        # PostgreSQL's backends would otherwise finish their statements, which a crash does not allow.
        for each in (pid, *_children(pid)):
            with suppress(ProcessLookupError):
                os.kill(each, signal.SIGKILL)
        wait_until(lambda: self.home.pid(part) not in (None, pid), _RECOVERY_SECONDS)
        with httpx.Client(verify=False, timeout=_RECOVERY_SECONDS) as probe:
            wait_until(lambda: probe.get(f"{self.server.url}/readyz").is_success, _RECOVERY_SECONDS)

    def _workers(self):
        log = self.server.output
        started = map(int, re.findall(r"Started server process \[(\d+)\]", log))
        died = {*map(int, re.findall(r"Child process \[(\d+)\] died", log)), *self._killed_workers}
        return [pid for pid in started if pid not in died]

    def _wait_for_workers(self):
        wait_until(lambda: len(self._workers()) == _WORKERS, _RECOVERY_SECONDS)


def _children(pid):
    lists = Path("/proc", str(pid), "task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]
