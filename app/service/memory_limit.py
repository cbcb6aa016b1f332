"""Fitting the caches into the memory that the operating system allows this process."""

import sys
from contextlib import suppress
from pathlib import Path

# The model, the interpreter, and the largest requests that may be in progress at once.
_NEEDED_BESIDES_CACHES = 850 * 10**6
_SMALLEST_BUDGET = 64 * 2**20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cache_budget(wanted: int) -> int:
    """The wanted number of bytes, or fewer if a container's limit or a `ulimit` leaves no room for them."""
    room = min((limit - _NEEDED_BESIDES_CACHES for limit in _limits()), default=wanted)
    return min(wanted, max(room, _SMALLEST_BUDGET))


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
