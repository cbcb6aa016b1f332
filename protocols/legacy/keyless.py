"""Who a caller without a key is."""

from ...store.caller import Caller

TENANT = "legacy"
POOL = "legacy"


def keyless_caller() -> Caller:
    """One caller for all, so that no request picks its own share of the service's capacity."""
    return Caller(TENANT, POOL, "anonymous", "legacy")


def is_keyless(caller: Caller) -> bool:
    return caller.role == "legacy"
