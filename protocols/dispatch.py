"""The one way from any protocol to an operation."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct
from starlette.types import Scope

from ..schema import limits
from ..store.caller import Caller
from ..store.handles import Call
from ..store.store import Store
from .operation import Operation
from .wire.arguments import Payloads, decode, decoding
from .wire.errors import masked
from .wire.steps import in_turns

CALLER = "finagent_memory.caller"
# An async function that waits until this request may build a large reply. The server's admission sets it.
LARGE_REPLY_TURN = "finagent_memory.large_reply_turn"
_FEW_ITEMS = 10

# Given a protocol and an operation's name, it wraps that call.
Observer = Callable[[str, str], AbstractContextManager[None]]


class _Retry(Struct):
    idempotency_key: Annotated[str, Meta(min_length=1, max_length=limits.IDEMPOTENCY_KEY_CHARS)] | None = None


def caller_of(scope: Scope) -> Caller:
    """Whom the identity middleware admitted."""
    return scope[CALLER]


class Dispatcher:
    def __init__(self, store: Store, operations: Mapping[str, Operation], observe: Observer) -> None:
        self.operations = operations
        self.for_agents = {name: operation for name, operation in operations.items() if operation.for_agents}
        self._store = store
        self._observe = observe

    async def call(
        self,
        operation: Operation,
        scope: Scope,
        arguments: Mapping[str, Any],
        *,
        protocol: str,
        idempotency_key: object = None,
        payloads_may_be_text: bool = False,
    ) -> Any:
        """Authorise, decode and perform. Raises only `ServiceError`."""
        caller = caller_of(scope)
        with self._observe(protocol, operation.name):
            try:
                caller.require(operation.needs)
                payloads = Payloads(operation.raw_json, payloads_may_be_text)
                request = await in_turns(decoding(operation.input, arguments, payloads))
                key = decode(_Retry, {"idempotency_key": idempotency_key}).idempotency_key
                if operation.large_replies and getattr(request, "limit", limits.PAGE_SIZE) > _FEW_ITEMS:
                    await scope[LARGE_REPLY_TURN]()
                call = Call(self._store, caller, operation.name, request, key, operation.raw_json)
                return await operation.handle.perform(call, partial(operation.handler, request))
            except Exception as error:
                raise masked(error) from None
