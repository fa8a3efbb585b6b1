"""Real `vendostore` processes."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import httpx

from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, str(ROOT / "manage.py")]


def run_command(*arguments, env=None, **options):
    """Run a management command as a user would, on the tests' database unless `env` says otherwise."""
    environment = {**os.environ, **(env or {})}
    return subprocess.run([*COMMAND, *arguments], env=environment, capture_output=True, text=True, **options)


class Server:
    def __init__(self, *arguments, env=None, port=0, command=COMMAND, mcp=False):
        """Loading MCP takes half of a worker's start, so only the tests that use it ask for it."""
        self._log = tempfile.NamedTemporaryFile(prefix="vendostore-server-")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*command, "serve", "--port", str(port), *arguments],
            env={**os.environ, **({} if mcp else {"VENDOSTORE_SERVE_MCP": "0"}), **(env or {})},
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def __enter__(self):
        def address():
            assert self.process.poll() is None, self.output
            return "startup complete" in self.output and re.search(r"http://127.0.0.1:(\d+)", self.output)

        found = wait_until(address, timeout=90)
        self.url, self.port = found[0], int(found[1])
        self.ws_url = f"ws://127.0.0.1:{self.port}/v1/ws"
        return self

    def __exit__(self, *exception):
        self.stop()

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(15)
        except subprocess.TimeoutExpired:
            self.kill()
            raise


def make_key(subject, scopes=("read", "write", "answer"), **options):
    """A new key. With None for the subject, a service key."""
    from vendostore.core.auth.keys import create_key

    return create_key(uuid.uuid4().hex, subject=subject, scopes=scopes, **options)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def api_client(server, subject, scopes=("read", "write", "answer")):
    headers = bearer(make_key(subject, scopes))
    # Without `verify`, each client would spend most of a test's time loading certificates.
    return httpx.Client(base_url=f"{server.url}/v1", headers=headers, timeout=70, verify=False)
