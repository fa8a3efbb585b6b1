"""A real PgBouncer in transaction mode, on a Unix socket, before a new database of the tests' PostgreSQL."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.waiting import wait_until
from vendostore.standalone.embedded.home import PORT, ROLE, Home
from vendostore.standalone.embedded.privacy import is_root, server_id

# Debian puts it where only root's PATH looks.
PROGRAM = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")

_SETTINGS = """
[databases]
{database} = host={upstream} port={port} user={role}

[pgbouncer]
unix_socket_dir = {folder}
listen_port = {port}
auth_type = any
admin_users = {role}
pool_mode = transaction
default_pool_size = 5
max_client_conn = 500
; Whatever a transaction leaves in its session is gone for the next, always and not only by chance.
server_reset_query = DISCARD ALL
server_reset_query_always = 1
"""


class PgBouncer:
    def __init__(self, folder, database):
        self._address = {"host": str(folder), "port": PORT, "user": ROLE, "autocommit": True}
        self._database = database
        self.url = f"postgres://{ROLE}@/{database}?host={folder}&port={PORT}"

    def transactions(self):
        """How many have gone through."""
        with psycopg.connect(dbname="pgbouncer", **self._address) as console:
            stats = psycopg.ClientCursor(console).execute("SHOW STATS").fetchall()
        return sum(int(row[1]) for row in stats if row[0] == self._database)


@contextmanager
def pgbouncer():
    home, database = Home.locate(), f"pooled_{uuid.uuid4().hex}"
    with psycopg.connect(host=str(home.sockets), user=ROLE, dbname="postgres", autocommit=True) as direct:
        direct.execute(f"CREATE DATABASE {database}")
    with tempfile.TemporaryDirectory(prefix="vendostore-pgbouncer-") as name:
        folder = Path(name)
        # It refuses to run as root. PostgreSQL's user owns the sockets' folder, but not the path to it.
        upstream = "/proc/self/cwd" if is_root() else home.sockets
        user = {"user": server_id(), "group": server_id(), "extra_groups": []} if is_root() else {}
        settings = folder / "pgbouncer.ini"
        settings.write_text(
            _SETTINGS.format(database=database, upstream=upstream, port=PORT, role=ROLE, folder=folder)
        )
        for path in (folder, settings):
            os.chown(path, server_id(), -1)
        with subprocess.Popen([PROGRAM, settings], cwd=home.sockets, **user) as process:
            try:
                wait_until(lambda: process.poll() is not None or (folder / f".s.PGSQL.{PORT}").exists())
                assert process.poll() is None
                yield PgBouncer(folder, database)
            finally:
                process.kill()
