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
    """Stream events as updates of one task, because a client stops reading after a plain message."""
    task_id, working = str(uuid4()), TaskStatus(state=TaskState.TASK_STATE_WORKING)
    first = await anext(batches)
    yield Task(
        id=task_id, context_id=context_id, status=working, metadata=_resume_metadata(first.resume_after)
    )
    async for batch in batches:
        for event in batch.events:
            # One id, so that each replaces the last in a client that collects a task's artifacts.
            artifact = Artifact(artifact_id="event", parts=[json_part(msgspec.json.encode(event).decode())])
            yield TaskArtifactUpdateEvent(
                task_id=task_id,
                context_id=context_id,
                artifact=artifact,
                last_chunk=True,
                metadata=_resume_metadata(event.id),
            )
        if not batch.events:
            yield TaskStatusUpdateEvent(
                task_id=task_id,
                context_id=context_id,
                status=working,
                metadata=_resume_metadata(batch.resume_after),
            )


def _resume_metadata(resume_after: str) -> dict[str, str]:
    return {"resume_after": resume_after}
