"""Keeps glibc from hoarding. Left alone, it keeps the memory of each thread's largest payload."""

import ctypes
import platform

from vendostore.contract.limits import MIB

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def pin_thresholds() -> None:
    """Otherwise they rise with the largest block that was freed."""
    if _glibc:
        _glibc.mallopt(_TRIM_THRESHOLD, 4 * MIB)
        _glibc.mallopt(_MMAP_THRESHOLD, MIB)


def give_back_free_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
