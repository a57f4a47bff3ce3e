"""Process-wide settings for a command that works through photos. A program that imports bridgeseg keeps its own."""

import atexit
import ctypes
import gc
import os
import platform
import sys

# The parameters of glibc's mallopt, as malloc.h numbers them.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_REUSED_BYTES = 32 * 2**20  # The most that glibc allows.
_KEPT_FREE_BYTES = 128 * 2**20
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's own 700 is less than one photo's outlines.
_SWITCH_INTERVAL_S = 0.0005


def tune_process() -> None:
    """Call once, before NumPy is imported and any thread is started."""
    # The cores are busy with tiles and photos, and OpenBLAS's own threads would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A thread that has run a network waits this long for one that runs Python, while its own core stands idle.
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares the search for cycles in all that is about to end anyway.
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        _reuse_freed_memory()


def _reuse_freed_memory() -> None:
    """By default glibc returns large arrays to the system, and each new one is then faulted in page by page."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_ARENA_MAX, 1)  # What one thread has freed serves the others.
    mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
    mallopt(_M_TRIM_THRESHOLD, _KEPT_FREE_BYTES)
