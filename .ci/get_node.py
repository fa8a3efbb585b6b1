"""Installs Node from conda-forge into the folder that is named, for a machine that has none new enough."""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler


async def install(prefix: Path) -> None:
    downloads = prefix / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        ["nodejs=22"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", execute_link_scripts=False, show_progress=False
    )
    shutil.rmtree(downloads)


asyncio.run(install(Path(sys.argv[1]).absolute()))
