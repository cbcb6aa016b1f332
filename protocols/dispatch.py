"""Calling an operation on behalf of an HTTP request. Every protocol goes through here."""

from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import AbstractContextManager, aclosing
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct
from starlette.types import Scope

from ..schema import limits
from ..schema.feed import EventBatch, Watch
from ..schema.filters import Filters
from ..store.blinding.blindfold import Blindfold
from ..store.caller import Caller, Permission
from ..store.feed.subscriptions import Feed
from ..store.handles import Call
from ..store.store import Store
from ..store.times import NEVER
from .blind_calls import call_blind, follow_blind, require_masked
from .operation import Operation
from .wire.arguments import BlankRule, DecodeOptions, decode, decode_incrementally, required_fields
from .wire.blanks import is_blank, refusing_blank_selectors, without_blanks
from .wire.errors import masked
from .wire.incremental import run_paced

# Keys that the server's middleware sets in each request's ASGI scope.
CALLER = "finagent_memory.caller"
EXPIRES_AT = "finagent_memory.credential_expires_at"
LARGE_REPLY_TURN = "finagent_memory.large_reply_turn"  # An async function: waits until one may be built.
ON_PROGRESS = "finagent_memory.on_progress"  # Set by REST, for a caller who follows a slow call.

_FEW_ITEMS = 10  # A request with a `limit` up to this waits for that turn only if its memories are large.

_CALLED_BY_MODELS = ("mcp", "a2a")
_REMOVING_VERBS = ("clear", "delete", "discard", "expire", "forget", "promote", "prune", "purge", "remove")
_SINGLE_TARGETS = frozenset({"memory_id", "tombstone_id", "ref"})

# Takes a protocol and an operation's name, and measures the call made inside its context.
Observer = Callable[[str, str], AbstractContextManager[None]]


class _Idempotency(Struct):
    idempotency_key: Annotated[str, Meta(min_length=1, max_length=limits.IDEMPOTENCY_KEY_CHARS)] | None = None


def caller_of(scope: Scope) -> Caller:
    """The authenticated caller of this request."""
    return scope[CALLER]


async def follow(feed: Feed, scope: Scope, request: Watch) -> AsyncGenerator[EventBatch]:
    """Stream the events that this request's caller may read. The first batch is empty, and comes at once."""
    caller = caller_of(scope)
    blindfold = await Blindfold.for_key(feed.resources, caller)
    subscribe = partial(feed.follow, caller, expires_at=scope.get(EXPIRES_AT, NEVER), raw_json=not blindfold)
    async with aclosing(
        follow_blind(blindfold, request, subscribe) if blindfold else subscribe(request)
    ) as batches:
        async for batch in batches:
            yield batch


def blank_rule_for(operation: Operation) -> BlankRule:
    """Blanks are unset, except in a destructive call whose optional fields may say how far it reaches."""
    is_destructive = operation.writes and (
        operation.needs is not Permission.WRITE
        or (operation.route is not None and operation.route.method == "DELETE")
        or issubclass(operation.input, Filters)
        or operation.name.partition("_")[0] in _REMOVING_VERBS
    )
    if is_destructive and _SINGLE_TARGETS.isdisjoint(required_fields(operation.input)):
        return refusing_blank_selectors
    return without_blanks


class Dispatcher:
    def __init__(self, store: Store, operations: Mapping[str, Operation], observe: Observer) -> None:
        self.operations = operations
        self.for_agents = {name: operation for name, operation in operations.items() if operation.for_agents}
        self._store = store
        self._observe = observe

    async def is_blind(self, scope: Scope) -> bool:
        return await Blindfold.for_key(self._store.resources, caller_of(scope)) is not None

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
                if blindfold := await Blindfold.for_key(self._store.resources, caller):
                    require_masked(operation)
                raw_json = operation.raw_json and not blindfold  # A mask must look inside payloads.
                blank_rule = blank_rule_for(operation) if protocol in _CALLED_BY_MODELS else None
                if blank_rule and is_blank(idempotency_key):
                    idempotency_key = None
                options = DecodeOptions(raw_json, payloads_may_be_text, blank_rule)
                request = await run_paced(decode_incrementally(operation.input, arguments, options))
                key = decode(_Idempotency, {"idempotency_key": idempotency_key}).idempotency_key
                turn, on_progress = scope[LARGE_REPLY_TURN], scope.get(ON_PROGRESS)
                if operation.large_replies and getattr(request, "limit", limits.PAGE_SIZE) > _FEW_ITEMS:
                    await turn()
                call = Call(self._store, caller, operation.name, request, key, raw_json, turn, on_progress)
                perform = partial(_perform, operation)
                return await (call_blind(blindfold, call, perform) if blindfold else perform(call))
            except Exception as error:
                raise masked(error) from None


async def _perform(operation: Operation, call: Call) -> Any:
    return await operation.handle.perform(call, partial(operation.handler, call.request))
