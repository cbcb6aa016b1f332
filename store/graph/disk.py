"""Checking the free space on a disk.

Neo4j stops altogether when a write to its log fails. So the service refuses writes while a reserve of space
is still free, and reads keep working.
"""

import shutil
from pathlib import Path

RESERVE_BYTES = 256 * 2**20  # Or a tenth of a smaller disk.
_URGENT_DIVISOR = 16  # For urgent writes, the reserve is divided by this.


def has_room(folder: Path, needed: int = 0, *, urgent: bool = False) -> bool:
    """Whether `needed` bytes can be written in the folder without using the reserve."""
    usage = shutil.disk_usage(folder)
    reserve = min(RESERVE_BYTES, usage.total // 10)
    # Some network file systems report no size at all.
    return not usage.total or usage.free - needed >= (reserve // _URGENT_DIVISOR if urgent else reserve)
