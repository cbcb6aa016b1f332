"""What an operation is handed: a view of the store that is already bound to its caller."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

from msgspec import Struct

from .caller import Caller

if TYPE_CHECKING:
    from .store import Store

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Call:
    store: "Store"
    caller: Caller
    operation: str
    request: Struct
    idempotency_key: str | None = None
    # The operation only passes payloads on, so they may stay JSON text (`msgspec.Raw`) in both directions.
    raw_json: bool = False


class Handle(ABC):
    writes: ClassVar[bool]

    @classmethod
    @abstractmethod
    async def perform(cls, call: Call, work: Callable[[Self], Awaitable[T]]) -> T:
        """Bind a handle to the call, and run `work` with it."""
