"""File locks as signs of life.

The kernel frees a lock when the last process that has its file open ends, however it ends. So unlike a
stored pid, a lock is never stale, and it covers the children that inherit it.
"""

import fcntl
import os
from io import FileIO
from pathlib import Path


def open_lock(path: Path) -> FileIO:
    """Open a lock file, creating it if needed. Closing it gives up this process's part in the lock."""
    return FileIO(path, "a+")


def try_lock(file: FileIO, kind: int = fcntl.LOCK_EX) -> bool:
    """Take the lock unless that means waiting, and say whether it was taken."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(file: FileIO) -> bool:
    """Whether somebody else holds the lock exclusively."""
    if not try_lock(file, fcntl.LOCK_SH):
        return True
    fcntl.flock(file, fcntl.LOCK_UN)
    return False


def sign(file: FileIO) -> None:
    """Write this process's id into an empty lock file."""
    file.write(b"%d" % os.getpid())


def signer(file: FileIO) -> int | None:
    """The id of the process that signed the lock file, which may have ended since."""
    signature = os.pread(file.fileno(), 32, 0)
    return int(signature) if signature.isdigit() else None
