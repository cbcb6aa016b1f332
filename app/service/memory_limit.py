"""Fitting into the memory that the operating system allows this process."""

import asyncio
import ctypes
import sys
from contextlib import suppress
from pathlib import Path

# The model, the interpreter, and the largest requests that may be in progress at once.
_NEEDED_BESIDES_CACHES = 900 * 10**6
_SMALLEST_BUDGET_MB = 64
_TRIM_SECONDS = 0.5
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.
_LARGE_BLOCK_BYTES = 2**20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cache_budget_mb(wanted_mb: int, other_caches_mb: int) -> int:
    """The wanted size, or less if a container's limit or a `ulimit` leaves no room for it."""
    rooms = ((limit - _NEEDED_BESIDES_CACHES) // 2**20 - other_caches_mb for limit in _limits())
    return min(wanted_mb, max(min(rooms, default=wanted_mb), _SMALLEST_BUDGET_MB))


async def release_free_memory() -> None:
    """Left alone, glibc keeps what large requests have freed: hundreds of MB, which count against a limit."""
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        return
    # Unless they are set, these rise with use, until each thread keeps 64 MiB that malloc_trim cannot free.
    for threshold in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
        libc.mallopt(threshold, _LARGE_BLOCK_BYTES)
    while True:
        await asyncio.sleep(_TRIM_SECONDS)
        await asyncio.to_thread(libc.malloc_trim, 0)


def _limits() -> list[int]:
    limits: list[int] = []
    if sys.platform != "win32":
        import resource

        kinds = (resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_RSS)
        limits += (limit for kind in kinds if (limit := resource.getrlimit(kind)[0]) > 0)
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # Without a limit, the file is missing or holds "max".
            limits.append(int(Path(path).read_text()))
    return limits
