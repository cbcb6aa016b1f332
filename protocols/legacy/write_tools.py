"""The tools of the FinAgent memory service's port 8000 that write, under their own names."""

from typing import Any

from msgspec.structs import asdict

from ...schema import legacy, original
from ...schema.errors import ServiceError
from ...schema.memories import NewMemory, StoredMemory
from ...store.caller import Caller, Permission
from ...store.legacy.pruning import PruneWriter
from ...store.pacing import paced
from ...store.writer import Writer
from ..operation import operation
from ..operations import agent_tools as tools
from ..wire.arguments import decode
from ..wire.errors import invalid
from .arguments import for_storing, merged
from .keyless import is_keyless
from .records import describe, off_loop_if_large

STREAM = "publish_memory_event"  # The `source` of each published event.


@operation(needs=Permission.WRITE, toolset="legacy")
async def store_graph_memory(request: original.StoreArguments, writer: Writer) -> original.StoreReply:
    """The older name of store_memory. Any other argument is kept in `payload`."""
    return await tools.store_memory.handler(request, writer)


@operation(needs=Permission.WRITE, toolset="legacy")
async def store_graph_memories_batch(request: legacy.BatchArguments, writer: Writer) -> legacy.BatchReply:
    """Log many events. One that cannot be stored is skipped, and the reply says why."""
    memories: dict[int, NewMemory] = {}
    skipped: dict[int, str] = {}
    async for index, event in paced(enumerate(request.events)):
        try:
            memories[index] = await off_loop_if_large(event, _memory_of, event, writer.caller)
        except ServiceError as error:
            skipped[index] = error.detail

    async def store() -> list[StoredMemory]:
        return await writer.store_batch(list(memories.values()), "keep") if memories else []

    try:
        stored = await store()
    except ServiceError as error:
        indexes = list(memories)
        refusals = await writer.try_batch(list(memories.values()), "keep") if error.field else []
        if not refusals:
            raise
        for refusal in refusals:
            skipped[indexes[refusal.index]] = refusal.problem.detail
            del memories[indexes[refusal.index]]
        stored = await store()
    return legacy.BatchReply(
        message=f"Stored {len(stored)} of {len(request.events)} events.",
        stored_count=len(stored),
        memory_ids=[memory.memory_id for memory in stored],
        skipped=[legacy.Skipped(*pair) for pair in sorted(skipped.items())],
    )


def _memory_of(event: dict[str, Any], caller: Caller) -> NewMemory:
    given = {"event_type": "BATCH_EVENT"} | event
    content = given.get("content")
    if not (content or given.get("query")):
        raise invalid("content", "is required")
    if is_keyless(caller) and not given.get("agent_id"):
        raise invalid("agent_id", "is required")
    if not given.get("query"):
        is_text = isinstance(content, str)
        given["query"] = given.pop("content") if is_text else describe(str(given["event_type"]), content)
    fields = asdict(decode(original.StoreArguments, for_storing(original.StoreArguments, caller, given)))
    del fields["on_duplicate"]
    return NewMemory(**fields)


@operation(needs=Permission.AMEND, toolset="legacy")
async def prune_graph_memories(request: legacy.PruneArguments, writer: PruneWriter) -> legacy.PruneReply:
    """Expire your memories that are older than `max_age_days`, with fewer than `min_lookup_count` lookups.

    Nothing is erased: each expiry is in the ledger, and reads of the past still find the memory.
    """
    done = await writer.prune(request.max_age_days, request.min_lookup_count)
    held = f" {done.held} verified ones wait for review." if done.held else ""
    message = f"Expired {done.expired} memories.{held}"
    return legacy.PruneReply(message=message, deleted_count=done.expired, criteria=asdict(request))


@operation(needs=Permission.WRITE, toolset="legacy")
async def publish_memory_event(request: legacy.PublishArguments, writer: Writer) -> legacy.PublishReply:
    """Store an event as a memory, which also puts it in the ledger's stream of changes."""
    memory = NewMemory(
        text=await off_loop_if_large(request.event_data, describe, request.event_type, request.event_data),
        payload=merged(request.payload, {"event_data": request.event_data, "priority": request.priority}),
        source=STREAM,
        event_type=request.event_type,
        visibility=request.visibility,
        agent_id=request.agent_id,
    )
    stored = await writer.store(memory, "keep")
    return legacy.PublishReply(
        message="Event published.",
        event_id=stored.memory_id,
        event_type=request.event_type,
        priority=request.priority,
    )
