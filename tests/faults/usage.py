"""What a process spends, as Linux reports it."""

import os
import re
import resource
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

# Threads' stacks and the allocator's arenas count against a cap without being resident.
_RESERVED_MEBIBYTES = 3_072


@contextmanager
def costs_under(server, *, mebibytes, seconds):
    """Bounds the peak growth of resident memory, and the processor time, in the block. None is this process.

    Unlike the clock's time, neither is stretched by other work on the machine.
    """
    process = Path("/proc", str(server.process.pid if server else os.getpid()))
    if not process.exists():
        pytest.skip("reads Linux's /proc")
    (process / "clear_refs").write_text("5")  # The peak starts again from the present size.
    memory, time = _mebibytes(process), _processor_seconds(process)
    with _capped(process, mebibytes + _RESERVED_MEBIBYTES) if server else nullcontext():
        yield
    memory, time = _mebibytes(process) - memory, _processor_seconds(process) - time
    print(f"The process grew by {memory:.0f} MiB and computed for {time:.2f} s")
    assert memory < mebibytes
    assert time < seconds


@contextmanager
def _capped(process, more_mebibytes):
    """Past this, the kernel refuses the process memory."""
    pid = int(process.name)
    before = resource.prlimit(pid, resource.RLIMIT_DATA)
    cap = int(_mebibytes(process, "VmData") + more_mebibytes) * 2**20
    resource.prlimit(pid, resource.RLIMIT_DATA, (cap, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_DATA, before)


def _mebibytes(process, field="VmHWM"):
    return int(re.search(field + r":\s*(\d+) kB", (process / "status").read_text())[1]) / 1024


def _processor_seconds(process):
    # User time only: the kernel's time to hand out pages differs tenfold between machines.
    return int((process / "stat").read_text().rpartition(")")[2].split()[11]) / os.sysconf("SC_CLK_TCK")
