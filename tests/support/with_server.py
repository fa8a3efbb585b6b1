"""Runs a command against a real server on a new, empty store, and exits as the command does.

    python -m tests.support.with_server [--in FOLDER] [--set NAME=VALUE ...] COMMAND ...

The command gets `VENDOSTORE_URL`, a subject's `VENDOSTORE_KEY` and a `VENDOSTORE_SERVICE_KEY`.
"""

import argparse
import os
import subprocess
import sys

from benchmarks.bench import set_up


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--in", dest="folder", help="where the command runs")
    parser.add_argument("--set", action="append", default=[], help="a variable of the server's environment")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("name a command")
    for name in [name for name in os.environ if name.startswith("VENDOSTORE_")]:
        del os.environ[name]
    with set_up() as bench, bench.serve(env=dict(each.split("=", 1) for each in arguments.set)) as server:
        given = {
            "VENDOSTORE_URL": server.url,
            "VENDOSTORE_KEY": bench.key,
            "VENDOSTORE_SERVICE_KEY": bench.new_key("--service"),
        }
        status = subprocess.call(arguments.command, cwd=arguments.folder, env={**os.environ, **given})
        if status:
            print(
                "The server's log:", (bench.home.path / "server.log").read_text(), sep="\n", file=sys.stderr
            )
    sys.exit(status)


if __name__ == "__main__":
    main()
