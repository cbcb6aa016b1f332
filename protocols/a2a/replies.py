"""Replies as A2A's parts, and a stream of events as the updates of a task."""

from collections.abc import AsyncGenerator, AsyncIterator
from uuid import uuid4

import msgspec
from a2a.types import (
    Artifact,
    Part,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
    TaskStatusUpdateEvent,
)

from ...schema.feed import EventBatch

Update = Task | TaskArtifactUpdateEvent | TaskStatusUpdateEvent


def json_part(text: str) -> Part:
    # Text, because a data part would turn every number into a double.
    return Part(text=text, media_type="application/json")


async def as_task(batches: AsyncIterator[EventBatch], context_id: str) -> AsyncGenerator[Update]:
    """A client stops at the first message, so only a task can go on. It lasts as long as its stream."""
    task_id, working = str(uuid4()), TaskStatus(state=TaskState.TASK_STATE_WORKING)
    opening = await anext(batches)
    yield Task(id=task_id, context_id=context_id, status=working, metadata=_place(opening.resume_after))
    async for batch in batches:
        for event in batch.events:
            # Each replaces the last, so that a client which gathers a task's artifacts does not grow.
            artifact = Artifact(artifact_id="event", parts=[json_part(msgspec.json.encode(event).decode())])
            yield TaskArtifactUpdateEvent(
                task_id=task_id,
                context_id=context_id,
                artifact=artifact,
                last_chunk=True,
                metadata=_place(event.id),
            )
        if not batch.events:
            yield TaskStatusUpdateEvent(
                task_id=task_id, context_id=context_id, status=working, metadata=_place(batch.resume_after)
            )


def _place(resume_after: str) -> dict[str, str]:
    return {"resume_after": resume_after}
