"""Keeping a framework's adapter to the one space that it writes in."""

from ..schema.access import Me
from ..schema.fields import Visibility
from .arguments import Filters


def in_space(me: Me, visibility: Visibility) -> Filters:
    """A key may read more than its own spaces: granted pools, or as an overseer other agents' memories."""
    return {
        "visibility": [visibility],
        "pool_id": None if visibility == "tenant" else [me.pool_id],
        "agent_id": [me.agent_id] if visibility == "private" else None,
    }
