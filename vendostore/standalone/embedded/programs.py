"""The cache of PostgreSQL, pgvector and Redis, which all homes share."""

import fcntl
import logging
import os
import platform
import stat
import sys
from pathlib import Path

import platformdirs

from vendostore.standalone.embedded import locks
from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.interpreter import run_module
from vendostore.standalone.embedded.privacy import is_root

logger = logging.getLogger(__name__)

POSTGRES_VERSION = "18"
COMPLETE = ".complete"  # written last, so a folder without it is an interrupted install

_MACHINE_CACHE = Path("/var/cache/vendostore-programs")
_PREFIX = f"postgresql-{POSTGRES_VERSION}-{platform.machine()}"


def install() -> Path:
    """Return the folder of the executables, downloading them first if they are not cached."""
    _require_platform()
    prefix = _locate()
    try:
        if is_root():
            _make_reachable(prefix.parent)
        if not (prefix / COMPLETE).exists():
            _download(prefix)
    except OSError as error:
        raise EmbeddedError(
            f"Cannot install the embedded servers in {prefix.parent}: {error}. "
            "Set VENDOSTORE_PROGRAMS to a folder that this user can write."
        ) from error
    return prefix / "bin"


def _require_platform() -> None:
    on_glibc = sys.platform == "linux" and platform.libc_ver()[0] == "glibc"
    if not (on_glibc or sys.platform == "darwin"):
        raise EmbeddedError(
            f"The embedded servers need macOS or Linux with glibc, and this is {platform.platform()}. "
            "Set DATABASE_URL to a PostgreSQL that has pgvector."
        )
    if is_root() and not on_glibc:
        raise EmbeddedError("On macOS the embedded servers do not start under root. Run without sudo.")


def _locate() -> Path:
    if chosen := os.environ.get("VENDOSTORE_PROGRAMS"):
        return Path(chosen).expanduser().resolve() / _PREFIX
    # Root's own cache is under /root, from where an unprivileged server could load nothing.
    if is_root() or os.access(_MACHINE_CACHE / _PREFIX / COMPLETE, os.R_OK):
        return _MACHINE_CACHE / _PREFIX
    return platformdirs.user_cache_path("vendostore") / _PREFIX


def _make_reachable(cache: Path) -> None:
    for folder in (*reversed(cache.parents), cache):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)  # whatever the umask
        elif not folder.stat().st_mode & stat.S_IXOTH:
            raise EmbeddedError(
                f"Under root the servers run as an unprivileged user, who cannot enter {folder} to load "
                f"them. Set VENDOSTORE_PROGRAMS to a folder that all users can enter, outside {folder}."
            )


def _download(prefix: Path) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with locks.open_lock(prefix.with_name(f"{prefix.name}.lock")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (prefix / COMPLETE).exists():
            return
        # A warning, so that it also shows in a script that has set up no logging.
        logger.warning("Downloading PostgreSQL, pgvector and Redis (about 55 MB, once) to %s", prefix)
        # Apart, because the installer needs its own umask and event loop, and leaves threads behind.
        result = run_module("download", prefix, lock=lock, umask=0o022)
    if not (prefix / COMPLETE).exists():
        raise EmbeddedError(
            "Could not install PostgreSQL, pgvector and Redis from conda-forge. The first start needs the "
            "network: check the connection and try again, or set DATABASE_URL to a PostgreSQL that has "
            f"pgvector. The installer said: {result.stdout.decode(errors='replace').strip()}"
        )
