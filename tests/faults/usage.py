"""What a process spends, as Linux reports it."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def costs_under(server, *, mebibytes, seconds):
    """Bounds the peak growth of resident memory, and the processor time, in the block. None is this process.

    Unlike the clock's time, neither is stretched by other work on the machine.
    """
    process = Path("/proc", str(server.process.pid if server else os.getpid()))
    if not process.exists():
        pytest.skip("reads Linux's /proc")
    (process / "clear_refs").write_text("5")  # The peak starts again from the present size.
    memory, time = _peak_mebibytes(process), _processor_seconds(process)
    yield
    memory, time = _peak_mebibytes(process) - memory, _processor_seconds(process) - time
    print(f"The process grew by {memory:.0f} MiB and computed for {time:.2f} s")
    assert memory < mebibytes
    assert time < seconds


def _peak_mebibytes(process):
    return int(re.search(r"VmHWM:\s*(\d+) kB", (process / "status").read_text())[1]) / 1024


def _processor_seconds(process):
    # User time only: the kernel's time to hand out pages differs tenfold between machines.
    return int((process / "stat").read_text().rpartition(")")[2].split()[11]) / os.sysconf("SC_CLK_TCK")
