"""The names of ledgers, and of the shelves in them.

A shelf is a named subsequence of a ledger that can be loaded by itself, such as the events of one space.
"""

ACCESS_SHELF = "access"
CLOCK_SHELF = "clock"
ERASURE_SHELF = "erasures"
INSTRUMENT_SHELF = "instruments"
SPACE_SHELF = "space:"  # Followed by the space.
ENTRY_SHELF = "entry:"  # Followed by the space, a colon and a topic.

# An event on a governing shelf changes what later requests may do, so it ends its group commit.
GOVERNING_SHELVES = frozenset({ACCESS_SHELF, CLOCK_SHELF, ERASURE_SHELF})


def entries_ledger(tenant_id: str) -> str:
    return f"{tenant_id}/entries"


def run_ledger(tenant_id: str, run_id: str) -> str:
    return f"{tenant_id}/runs/{run_id}"


def tenant_of(ledger: str) -> str:
    return ledger.partition("/")[0]


def run_of(ledger: str) -> str:
    """The run that a ledger belongs to, or "" for one that holds real data."""
    return ledger.partition("/runs/")[2]


def is_main_ledger(ledger: str) -> bool:
    """A tenant's main ledger holds its memories, keys and grants, and is named by the tenant's id."""
    return "/" not in ledger


def space_of_shelf(shelf: str) -> str:
    """The space that a shelf of memories or of entries belongs to, or "" for any other shelf."""
    return shelf.partition(":")[2].partition(":")[0]
