"""The ready-made settings, on embedded servers in a folder of their own. Child processes inherit it."""

import os
import tempfile

# The tests must never reach a developer's own data, or take on their limits.
for name in list(os.environ):
    if name in ("DATABASE_URL", "REDIS_URL", "ALLOWED_HOSTS") or name.startswith(
        ("VENDOSTORE_", "SECRET_KEY")
    ):
        del os.environ[name]
os.environ["VENDOSTORE_HOME"] = tempfile.mkdtemp(prefix="vendostore-tests-")
# Tests look at expired rows, so only those that ask for it purge.
os.environ["VENDOSTORE_PURGE_INTERVAL_SECONDS"] = "0"

from vendostore.standalone.settings import *  # noqa: E402, F403
