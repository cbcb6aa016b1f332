"""The identity of callers that send no key."""

from ...store.caller import Caller

TENANT = "legacy"
POOL = "legacy"


def keyless_caller() -> Caller:
    """All keyless requests share one identity, so that none can evade the limits on each caller."""
    return Caller(TENANT, POOL, "anonymous", "legacy")


def is_keyless(caller: Caller) -> bool:
    return caller.role == "legacy"
