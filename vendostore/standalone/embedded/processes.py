"""The two servers, as the supervisor sees them."""

import fcntl
import os
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from vendostore.standalone.embedded import locks
from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.home import PORT, Home, Process
from vendostore.standalone.embedded.privacy import make_private_folder, server_id, spawn_unprivileged

_FAILURES_TO_REPORT = 3
_LONGEST_PAUSE = 2.0


class Server(ABC):
    """A server that runs as long as its lock is held, whichever supervisor started it.

    The server's children inherit the lock, so a new one never starts beside an old one's orphans.
    """

    name: Process
    stop_signal: signal.Signals

    def __init__(self, home: Home, programs: Path, socket: Path) -> None:
        self.home = home
        self.socket = socket
        self.programs = programs
        self._lock = locks.open_lock(home.lock(self.name))
        self._child: subprocess.Popen[bytes] | None = None
        self._has_served = False
        self._next_start = 0.0
        self._failures = 0

    @abstractmethod
    def command(self, data: str, sockets: str) -> list[str | Path]:
        """The command line, given the names by which the server reaches its folders."""

    @abstractmethod
    def clear_remains(self, pid: int | None) -> None:
        """Remove what the dead server `pid` left in the way of a new one."""

    @abstractmethod
    def has_started(self) -> bool:
        """Whether the running server has got as far as serving clients."""

    def is_running(self) -> bool:
        """Whether any process of the server lives."""
        if self._child is not None:
            if self._child.poll() is None:
                return True
            self._note_exit(self._child.returncode)
            self._child = None
        return locks.is_held(self._lock)

    def keep_running(self) -> None:
        """Start the server if it is down, pausing between starts that fail."""
        if self.is_running():
            if not self._has_served and self.has_started():
                self._has_served, self._failures = True, 0
            # If somebody empties /tmp, only a new server makes a new socket.
            if self._has_served and not os.path.lexists(self.socket):
                self.send(self.stop_signal)
            return
        if time.monotonic() < self._next_start:
            return
        self._has_served = False
        try:
            self._start()
        except (OSError, EmbeddedError, subprocess.SubprocessError) as error:
            self._note_failure(str(error))

    def send(self, number: signal.Signals) -> None:
        """Signal the server's main process, if it runs."""
        if self.is_running() and (pid := locks.signer(self._lock)):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def _start(self) -> None:
        make_private_folder(self.home.sockets, server_id())
        self.clear_remains(locks.signer(self._lock))
        self._lock.truncate(0)
        with locks.open_lock(self.home.lock(self.name)) as lock, self.home.log(self.name).open("ab") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._child = spawn_unprivileged(
                self.command,
                [self.home.data, self.home.sockets],
                user=server_id(),
                lock=lock,
                output=log,
                before_exec=lambda: locks.sign(lock),  # in the child, so no server ever runs unsigned
            )

    def _note_exit(self, status: int) -> None:
        if not self._has_served and status not in (0, -signal.SIGKILL):
            with suppress(OSError):
                self._note_failure(f"It ended with status {status}. {self.home.log_tail(self.name)}")

    def _note_failure(self, reason: str) -> None:
        self._failures += 1
        self._next_start = time.monotonic() + min(0.1 * self._failures, _LONGEST_PAUSE)
        if self._failures >= _FAILURES_TO_REPORT:
            draft = self.home.failure.with_suffix(".new")
            with suppress(OSError):  # a full disk must not end the supervisor
                draft.write_text(
                    f"The embedded {self.name} server does not start. {reason}", errors="replace"
                )
                draft.replace(self.home.failure)


class Postgres(Server):
    """PostgreSQL, with the settings that keep data safe and private fixed on its command line."""

    name = "postgres"
    stop_signal = signal.SIGINT  # SIGTERM would wait for idle connections

    def command(self, data: str, sockets: str) -> list[str | Path]:
        return [
            self.programs / "postgres",
            "-D",
            data,
            "--listen_addresses=",
            f"--port={PORT}",
            f'--unix_socket_directories="{sockets}"',
            "--unix_socket_permissions=0700",
            "--fsync=on",
            "--synchronous_commit=on",
            # We restart it instead: told to stop during a restart of its own, it can hang.
            "--restart_after_crash=off",
            # This level leaves out ERROR, whose text can quote a value. The client still gets it.
            "--log_min_messages=log",
            "--log_min_error_statement=panic",
            "--log_error_verbosity=terse",
            "--log_checkpoints=off",
        ]

    def has_started(self) -> bool:
        with suppress(OSError):
            return (self.home.data / "postmaster.pid").read_bytes().rstrip().endswith(b"ready")
        return False

    def clear_remains(self, pid: int | None) -> None:
        # PostgreSQL will not start while the pid in these files exists, even as a zombie or, after a
        # reboot, as another program. A file with any other pid is not our server's, and stays.
        for file in (self.home.data / "postmaster.pid", Path(f"{self.socket}.lock")):
            with suppress(FileNotFoundError):
                if file.read_bytes().partition(b"\n")[0] in (str(pid).encode(), b""):
                    file.unlink()


class Redis(Server):
    """Redis, which carries only wake-ups and so keeps nothing on disk."""

    name = "redis"
    stop_signal = signal.SIGKILL

    def command(self, data: str, sockets: str) -> list[str | Path]:
        return [
            self.programs / "redis-server",
            *("--port", "0"),
            *("--unixsocket", f"{sockets}/{self.socket.name}"),
            *("--unixsocketperm", "700"),
            *("--save", ""),
            *("--loglevel", "warning"),
            *("--crash-log-enabled", "no"),  # the report quotes the command that was running
            *("--ignore-warnings", "ARM64-COW-BUG"),  # it concerns saving
        ]

    def has_started(self) -> bool:
        return os.path.lexists(self.socket)  # not a stale one: each start begins by removing it

    def clear_remains(self, pid: int | None) -> None:
        self.socket.unlink(missing_ok=True)
