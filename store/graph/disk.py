"""How much room is left on a disk, and how much of it to leave alone.

Neo4j stops altogether when a write to its log fails. So writes are refused while there is still a reserve,
which keeps reads working.
"""

import shutil
from pathlib import Path

RESERVE_BYTES = 256 * 2**20  # Or a tenth of a smaller disk.
_LAST_PART = 16  # Urgent work may use all of the reserve but one part in so many.


def has_room(folder: Path, needed: int = 0, *, urgent: bool = False) -> bool:
    """Whether so many bytes can be written in a folder without touching the reserve."""
    usage = shutil.disk_usage(folder)
    reserve = min(RESERVE_BYTES, usage.total // 10)
    # Some network file systems report no size at all.
    return not usage.total or usage.free - needed >= (reserve // _LAST_PART if urgent else reserve)
