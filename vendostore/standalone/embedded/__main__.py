"""`python -m vendostore.standalone.embedded pg_dump|pg_restore|psql [ARGUMENTS]`."""

import argparse
import sys

from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.tools import TOOLS, run_tool

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog=f"python -m {__package__}", description="Run a PostgreSQL client program on the embedded store."
    )
    parser.add_argument("tool", choices=TOOLS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    try:
        sys.exit(run_tool(Home.locate(), options.tool, options.arguments))
    except EmbeddedError as error:
        sys.exit(str(error))
