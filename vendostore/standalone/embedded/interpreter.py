"""Runs one of this package's modules in a Python process of its own."""

import os
import subprocess
import sys
from io import FileIO
from pathlib import Path
from typing import IO


def run_module(
    name: str, *arguments: Path, lock: FileIO, output: IO[bytes] | int = subprocess.PIPE, umask: int
) -> "subprocess.CompletedProcess[bytes]":
    """Run the module to its end, on the caller's import path. It shares `lock`, so it may outlive us."""
    return subprocess.run(
        [sys.executable, "-P", "-m", f"{__package__}.{name}", str(lock.fileno()), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        pass_fds=[lock.fileno()],
        umask=umask,
        check=False,
    )
