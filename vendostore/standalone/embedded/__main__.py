"""`python -m vendostore.standalone.embedded pg_dump|pg_restore [ARGUMENTS]`, for backups."""

import argparse
import os
import subprocess
import sys

from vendostore.standalone.embedded import programs
from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.home import DATABASE, PORT, ROLE, Home
from vendostore.standalone.embedded.servers import attach


def main() -> int | str:
    """Run the cached program with the servers up and the store as its default, and return its status."""
    parser = argparse.ArgumentParser(
        prog=f"python -m {__package__}", description="Back up or restore the store in VENDOSTORE_HOME."
    )
    parser.add_argument("program", choices=["pg_dump", "pg_restore"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    try:
        home = Home.locate()
        # A mistyped folder would otherwise give a good-looking backup of a new, empty store.
        if options.program == "pg_dump" and not os.path.lexists(home.data):
            return f"There is no store in {home.path}. Check VENDOSTORE_HOME."
        attach(home)
        command = [programs.install() / options.program, *options.arguments]
    except EmbeddedError as error:
        return str(error)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    environment |= {"PGHOST": str(home.sockets), "PGPORT": str(PORT), "PGUSER": ROLE, "PGDATABASE": DATABASE}
    return subprocess.call(command, env=environment, umask=0o077)


if __name__ == "__main__":
    sys.exit(main())
