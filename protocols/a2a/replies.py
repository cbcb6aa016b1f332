"""Replies as A2A's parts, and a stream of events as the updates of a task."""

from collections.abc import AsyncGenerator, AsyncIterator
from uuid import uuid4

import msgspec
from a2a import types

from ...schema.feed import EventBatch

Update = types.Task | types.TaskArtifactUpdateEvent | types.TaskStatusUpdateEvent


def json_part(text: str) -> types.Part:
    # Text, because a data part would turn every number into a double.
    return types.Part(text=text, media_type="application/json")


async def as_task(batches: AsyncIterator[EventBatch], context_id: str) -> AsyncGenerator[Update]:
    """Stream events as updates of one task, because a client stops reading after a plain message."""
    task_id, working = str(uuid4()), types.TaskStatus(state=types.TaskState.TASK_STATE_WORKING)
    first = await anext(batches)
    yield types.Task(
        id=task_id, context_id=context_id, status=working, metadata=_resume_metadata(first.resume_after)
    )
    async for batch in batches:
        for event in batch.events:
            # One id, so that each replaces the last in a client that collects a task's artifacts.
            artifact = types.Artifact(
                artifact_id="event", parts=[json_part(msgspec.json.encode(event).decode())]
            )
            yield types.TaskArtifactUpdateEvent(
                task_id=task_id,
                context_id=context_id,
                artifact=artifact,
                last_chunk=True,
                metadata=_resume_metadata(event.id),
            )
        if not batch.events:
            yield types.TaskStatusUpdateEvent(
                task_id=task_id,
                context_id=context_id,
                status=working,
                metadata=_resume_metadata(batch.resume_after),
            )


def _resume_metadata(resume_after: str) -> dict[str, str]:
    return {"resume_after": resume_after}
