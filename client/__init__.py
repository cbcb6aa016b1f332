"""The Python client. It needs httpx and msgspec, and nothing of the server."""

from ..schema.errors import (
    BeyondClock,
    Conflict,
    Duplicate,
    Forbidden,
    HistoryDiverged,
    IdempotencyConflict,
    InvalidInput,
    NotFound,
    Overloaded,
    ServiceError,
    Tombstoned,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from .clients import AsyncMemoryClient, MemoryClient
from .context_manager import ContextManager
from .directories import SyncReport
from .errors import UnexpectedReply, Unreachable
from .feed import AsyncEventStream, EventStream
from .frames.arguments import DateWarning, FrameReport
from .frames.reading import AsyncFrames, Frames
from .outbox import Delivery, OutboxFailed, Queued
from .runs import AsyncRunHandle, RunHandle

__all__ = [
    "AsyncEventStream",
    "AsyncFrames",
    "AsyncMemoryClient",
    "AsyncRunHandle",
    "BeyondClock",
    "Conflict",
    "ContextManager",
    "DateWarning",
    "Delivery",
    "Duplicate",
    "EventStream",
    "Forbidden",
    "FrameReport",
    "Frames",
    "HistoryDiverged",
    "IdempotencyConflict",
    "InvalidInput",
    "MemoryClient",
    "NotFound",
    "OutboxFailed",
    "Overloaded",
    "Queued",
    "RunHandle",
    "ServiceError",
    "SyncReport",
    "Tombstoned",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
    "UnexpectedReply",
    "Unreachable",
]
