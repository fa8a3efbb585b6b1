"""What all contenders share: one embedded PostgreSQL and Redis, in a folder that goes afterwards."""

import contextlib
import functools
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psycopg

import vendostore
from benchmarks.harness import ROOT, require
from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.servers import detach, wait_until_stopped

SUBJECT = "bench"
COMMAND = [sys.executable, str(ROOT / "manage.py")]


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    seconds_to_ready: float

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def peak_megabytes(self) -> int:
        return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) // 1024


@dataclass(frozen=True)
class Bench:
    home: Home
    store: vendostore.Vendostore

    def new_key(self, *owner: str) -> str:
        command = [*COMMAND, "create_key", uuid.uuid4().hex, *owner, "--scopes", "read,write,answer"]
        return subprocess.check_output(command, text=True).strip()

    @functools.cached_property
    def key(self) -> str:
        return self.new_key("--subject", SUBJECT)

    def query(self, sql: str, database: str = "vendostore") -> Any:
        with psycopg.connect(self._url(database), autocommit=True) as connection:
            cursor = connection.execute(sql.encode())
            return cursor.fetchall()[0][0] if cursor.description else None

    def new_database(self, name: str) -> str:
        """A database for a peer, on the same server, and its URL."""
        self.query(f"CREATE DATABASE {name}")
        self.query("CREATE EXTENSION vector", name)
        return self._url(name)

    @contextlib.contextmanager
    def serve(self, *command: str, env: dict[str, str] | None = None) -> Iterator[Server]:
        """`vendostore serve`, or another command that takes `--port`, once it answers `/readyz`."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        arguments = [*(command or [*COMMAND, "serve"]), "--port", str(port)]
        with (self.home.path / "server.log").open("ab") as log, httpx.Client() as client:
            start = time.perf_counter()
            process = subprocess.Popen(
                arguments, stdout=log, stderr=log, cwd=ROOT, env={**os.environ, **(env or {})}
            )
            try:
                while not _is_ready(client, port):
                    require(
                        process.poll() is None and time.perf_counter() - start < 60,
                        "the server did not start",
                    )
                    time.sleep(0.02)
                yield Server(port, process.pid, time.perf_counter() - start)
            finally:
                process.terminate()
                process.wait()

    def _url(self, database: str) -> str:
        return f"postgresql://vendostore@/{database}?host={self.home.sockets}"


def _is_ready(client: httpx.Client, port: int) -> bool:
    with contextlib.suppress(httpx.TransportError):
        return client.get(f"http://127.0.0.1:{port}/readyz").is_success
    return False


@contextlib.contextmanager
def set_up() -> Iterator[Bench]:
    for name in ("DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory(prefix="vendostore-bench-") as folder:
        os.environ["VENDOSTORE_HOME"] = folder
        home = Home(Path(folder))
        try:
            with vendostore.open(subject=SUBJECT) as store:
                yield Bench(home, store)
        finally:
            from django.db import connection

            connection.close_pool()  # type: ignore[attr-defined]
            detach(home)
            wait_until_stopped(home)
