"""Limits a framework adapter's reads to the one space that it writes in."""

from ..schema.access import Me
from ..schema.fields import Visibility
from .arguments import Filters


def in_space(me: Me, visibility: Visibility) -> Filters:
    """Filters for one of the caller's own spaces. A grant or a role may let the key read others too."""
    return {
        "visibility": [visibility],
        "pool_id": None if visibility == "tenant" else [me.pool_id],
        "agent_id": [me.agent_id] if visibility == "private" else None,
    }
