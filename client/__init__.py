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
from .errors import UnexpectedReply, Unreachable
from .runs import AsyncRunHandle, RunHandle

__all__ = [
    "AsyncMemoryClient",
    "AsyncRunHandle",
    "BeyondClock",
    "Conflict",
    "Duplicate",
    "Forbidden",
    "HistoryDiverged",
    "IdempotencyConflict",
    "InvalidInput",
    "MemoryClient",
    "NotFound",
    "Overloaded",
    "RunHandle",
    "ServiceError",
    "Tombstoned",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
    "UnexpectedReply",
    "Unreachable",
]
