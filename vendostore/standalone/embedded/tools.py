"""Runs PostgreSQL's client programs, such as pg_dump and psql, on an embedded store."""

import os
import subprocess
from collections.abc import Sequence

from vendostore.standalone.embedded import programs
from vendostore.standalone.embedded.home import DATABASE, PORT, ROLE, Home
from vendostore.standalone.embedded.servers import attach

TOOLS = ("pg_dump", "pg_restore", "psql")


def run_tool(home: Home, tool: str, arguments: Sequence[str]) -> int:
    """Run the cached program with the servers up and the store as its default, and return its status."""
    attach(home)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    environment |= {"PGHOST": str(home.sockets), "PGPORT": str(PORT), "PGUSER": ROLE, "PGDATABASE": DATABASE}
    return subprocess.call([programs.install() / tool, *arguments], env=environment, umask=0o077)
