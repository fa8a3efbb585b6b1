"""The process that installs the servers from conda-forge. Its caller holds the cache's lock."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

from vendostore.standalone.embedded.programs import COMPLETE, POSTGRES_VERSION

_PACKAGES = [f"postgresql={POSTGRES_VERSION}", "pgvector>=0.8", "redis-server>=8"]


async def download(prefix: Path) -> None:
    """Install into `prefix` from scratch. The programs hold their own path, so they cannot be moved there."""
    shutil.rmtree(prefix, ignore_errors=True)
    downloads = prefix / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        _PACKAGES,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", execute_link_scripts=False, show_progress=False
    )
    shutil.rmtree(downloads)
    os.sync()  # the mark must not reach the disk before the programs
    (prefix / COMPLETE).touch()


if __name__ == "__main__":
    try:
        asyncio.run(download(Path(sys.argv[2])))
    except Exception as error:  # rattler's errors have no common base
        sys.exit(f"{type(error).__name__}: {error}")
