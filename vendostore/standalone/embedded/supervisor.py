"""The detached process that keeps the servers running while the home has users, and then stops them.

It watches file locks because a user cannot be relied on to say goodbye: uvicorn ends by re-raising
SIGTERM, which skips `atexit`, and `kill -9` skips everything.
"""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from io import FileIO
from pathlib import Path

from vendostore.standalone.embedded import locks
from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.processes import Postgres, Redis, Server

LOG_BYTES = 1 << 20
_WATCH_EVERY = 0.05
_CLEAN_STOP_SECONDS = 60.0


def supervise(home: Home, programs: Path, lock: FileIO) -> None:
    """Run the servers until the last user has gone, the home is deleted, or SIGTERM arrives."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _frame: signals.append(received))
    locks.sign(lock)
    servers = [Postgres(home, programs, home.postgres_socket), Redis(home, programs, home.redis_socket)]
    # Once we have the users' lock, newcomers wait for it until the servers have stopped.
    with locks.open_lock(home.lock("users")) as users, lock:
        while not (unused := locks.try_lock(users)) and not signals and os.fstat(lock.fileno()).st_nlink:
            for server in servers:
                server.keep_running()
                _trim(home.log(server.name))
            time.sleep(_WATCH_EVERY)
        _stop(servers)
        # While there are users the folder stays, so that nobody else can take its name in /tmp.
        if unused:
            with suppress(OSError):
                home.redis_socket.unlink(missing_ok=True)
                home.sockets.rmdir()


def _trim(log: Path) -> None:
    # Copied and cut rather than renamed, because the server keeps the file open.
    with suppress(OSError):
        if log.stat().st_size > LOG_BYTES:
            shutil.copyfile(log, log.with_suffix(".log.1"))
            os.truncate(log, 0)


def _stop(servers: list[Server]) -> None:
    deadline = time.monotonic() + _CLEAN_STOP_SECONDS
    for server in servers:
        server.send(server.stop_signal)
    while running := [server for server in servers if server.is_running()]:
        if time.monotonic() > deadline:
            for server in running:
                server.send(signal.SIGKILL)  # what was committed is in the write-ahead log
            return
        time.sleep(0.005)


if __name__ == "__main__":
    # The parent returns to the user at once. The child has no terminal, so Ctrl-C does not reach it.
    if os.fork():
        os._exit(0)
    os.setsid()
    os.chdir("/")
    supervise(Home(Path(sys.argv[2])), Path(sys.argv[3]), FileIO(int(sys.argv[1]), "a+"))
