"""Keeps files from other local users, and the servers from root's powers."""

import os
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from io import FileIO
from pathlib import Path
from typing import IO

from vendostore.standalone.embedded.errors import EmbeddedError

# Under root the servers get an id that Debian and systemd leave unassigned. `nobody` would share the
# data with every other daemon that runs as `nobody`.
_SERVER_ID_UNDER_ROOT = 65521


def is_root() -> bool:
    """Whether this process runs as root."""
    return os.geteuid() == 0


def server_id() -> int:
    """The user id under which the servers run."""
    return _SERVER_ID_UNDER_ROOT if is_root() else os.geteuid()


def require_private(path: Path, owner: int) -> None:
    """Refuse a file or folder that is not `owner`'s alone. We may not have made it, so we never mend it."""
    status = path.lstat()
    if status.st_uid in (owner, os.geteuid()):
        status = path.stat()  # a link is followed only if it is ours
    quoted = shlex.quote(str(path))
    if status.st_uid != owner:
        raise EmbeddedError(
            f"{path} belongs to user id {status.st_uid}, not {owner}. Run as the user who made it, choose "
            f"another VENDOSTORE_HOME, or, if it is your own copy, run: chown -R {owner} {quoted}"
        )
    if status.st_mode & 0o077:
        raise EmbeddedError(f"{path} is open to other users. Run: chmod go-rwx {quoted}")


def make_private_folder(path: Path, owner: int) -> None:
    """Create a folder for `owner` alone, or check that the one already there is."""
    try:
        path.mkdir(mode=0o700)
    except FileExistsError:
        require_private(path, owner)
    else:
        os.chown(path, owner, -1)


def spawn_unprivileged(
    command: Callable[..., Sequence[str | Path]],
    folders: Sequence[Path],
    *,
    user: int,
    lock: FileIO,
    output: IO[bytes] | int,
    before_exec: Callable[[], None] | None = None,
) -> "subprocess.Popen[bytes]":
    """Start `command(*folders)` in its own session, holding `lock`; under root, as `user`.

    That user may be unable to walk down to the folders (/root is closed to it), so root opens them and
    the program names them by descriptor.
    """
    # Nothing is inherited: the caller's environment holds secrets, and PG* variables that would mislead.
    environment: Mapping[str, str] = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
    with ExitStack() as stack:
        descriptors = []
        for folder in folders if is_root() else ():
            descriptors.append(os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
            stack.callback(os.close, descriptors[-1])
        names = [f"/proc/self/fd/{descriptor}" for descriptor in descriptors] or map(str, folders)
        return subprocess.Popen(
            command(*names),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd="/",
            env=environment,
            pass_fds=[lock.fileno(), *descriptors],
            start_new_session=True,
            umask=0o077,
            user=user if is_root() else None,
            group=user if is_root() else None,
            extra_groups=[] if is_root() else None,
            preexec_fn=before_exec,
        )
