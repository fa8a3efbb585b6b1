"""Creates PostgreSQL's data folder, once."""

import os
import shutil
import subprocess
from io import FileIO
from pathlib import Path

from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.home import ROLE, Home
from vendostore.standalone.embedded.privacy import (
    is_root,
    make_private_folder,
    require_private,
    server_id,
    spawn_unprivileged,
)
from vendostore.standalone.embedded.programs import POSTGRES_VERSION

_NOBODY = 65534

_INITDB_OPTIONS = [
    f"--username={ROLE}",
    "--auth-local=trust",  # the sockets' folder is the lock on the door
    "--auth-host=reject",
    "--encoding=UTF8",
    "--locale=C",
    "--locale-provider=builtin",  # an upgrade of the OS cannot reorder text and so corrupt indexes
    "--builtin-locale=C.UTF-8",
    "--no-instructions",
    # These go into postgresql.conf, where ALTER SYSTEM can overrule them.
    "--set=timezone=UTC",
    "--set=log_timezone=UTC",
    "--set=shared_buffers=256MB",
    "--set=max_connections=300",
    "--set=default_toast_compression=lz4",
    "--set=jit=off",
]


def holds_data(home: Home) -> bool:
    """Whether the home has a data folder. One that we cannot use is an error, and is left as it is."""
    if not os.path.lexists(home.data):
        return False
    require_private(home.data, server_id())
    version_file = home.data / "PG_VERSION"
    if not version_file.exists():
        raise EmbeddedError(
            f"{home.data} is not a PostgreSQL data folder: it has no PG_VERSION. It was left as it is. "
            "Restore it from a backup, or move it away to start with an empty store."
        )
    version = version_file.read_text(errors="replace").strip()
    if version != POSTGRES_VERSION:
        raise EmbeddedError(
            f"{home.data} holds data of PostgreSQL {version}, and this vendostore runs PostgreSQL "
            f"{POSTGRES_VERSION}. It was left as it is. Dump it with PostgreSQL {version}'s pg_dump, and "
            "restore the dump into a new VENDOSTORE_HOME."
        )
    return True


def create(home: Home, programs: Path, lock: FileIO) -> None:
    """Build the data folder aside and move it into place whole. `lock` stays held as long as initdb runs."""
    draft = home.run / "initdb"
    shutil.rmtree(draft, ignore_errors=True)  # left by an interrupted start; no server ever ran on it
    # Unlike the server, initdb insists on a user with a name.
    builder = _NOBODY if is_root() else server_id()
    make_private_folder(draft, builder)
    with spawn_unprivileged(
        lambda data: [programs / "initdb", f"--pgdata={data}", *_INITDB_OPTIONS],
        [draft],
        user=builder,
        lock=lock,
        output=subprocess.PIPE,
    ) as initdb:
        output = initdb.communicate()[0].decode(errors="replace")
    if initdb.returncode:
        raise EmbeddedError(f"Could not create a database in {home.path}. initdb said:\n{output}")
    if is_root():
        for path in (draft, *draft.rglob("*")):
            os.chown(path, server_id(), server_id(), follow_symlinks=False)
    draft.rename(home.data)
    home.sync()
