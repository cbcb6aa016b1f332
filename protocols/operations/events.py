"""Polling for events. The streaming endpoints are not operations, but take the same request."""

from ...schema.feed import EventBatch, Watch
from ...store.caller import Permission
from ...store.feed.reader import FeedReader
from ..operation import operation


@operation(for_agents=True, needs=Permission.READ)
async def watch(request: Watch, reader: FeedReader) -> EventBatch:
    """Get the next events about what you may read. Send `resume_after` back as `after` to miss none.

    A streaming A2A call, or a subscription to the MCP resource, goes on as they happen.
    """
    return await reader.next_batch(request)
