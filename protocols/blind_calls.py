"""Calls by the keys of a blind run. The mask fails closed: an operation that is not listed is refused."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Any, cast

from ..schema.errors import Forbidden, ServiceError
from ..schema.feed import EventBatch, Watch
from ..schema.original import SemanticArguments, SemanticReply
from ..store.blinding.blindfold import Blindfold
from ..store.blinding.replies import masked_error, masked_item, masked_reply
from ..store.blinding.requests import real_request
from ..store.handles import Call
from .operation import Operation

# List an operation only if its reply holds nothing that was cut, encoded or put in alphabetical order before
# masking, and no field of its request compares real names or dates in a way that `real_request` misses.
MASKED = frozenset({
    "create_memory", "create_memories", "link_memories", "record_outcome",
    "get_memory", "list_memories", "get_facts", "get_related", "get_derived", "get_history",
    "search_memories", "get_context", "count_memories", "get_timeline", "watch", "who_am_i",
    "correct_memory", "retract_memory", "expire_memory", "expire_memories", "dispute_memory", "share_memory",
    "list_tombstones", "lift_tombstone",
    "list_documents", "get_document", "read_document", "get_dossier",
    "store_memory", "retrieve_memory", "semantic_search", "get_statistics", "health_check",
    "create_relationship",
    "recall", "read_memory", "read_company", "resolve_refs", "get_refs",
})  # fmt: skip


def require_masked(operation: Operation) -> None:
    if operation.name not in MASKED or operation.is_extension:
        raise Forbidden("A blind run's key may not do this, because its reply cannot be masked.")


async def call_blind(blindfold: Blindfold, call: Call, perform: Callable[[Call], Awaitable[Any]]) -> Any:
    # A refusal here quotes only the key's own words. Masking those would tell it what they stand for.
    request = await real_request(blindfold, call.request)
    mask_item = partial(masked_item, blindfold)
    try:
        reply = await perform(replace(call, request=request, as_sent=call.request, mask_item=mask_item))
    except ServiceError as error:
        raise masked_error(blindfold, error) from None
    reply = await masked_reply(blindfold, reply)
    if isinstance(reply, SemanticReply):  # It repeats the query, in which the aliases were spelt out.
        reply.query = cast(SemanticArguments, call.request).query
    return reply


async def follow_blind(
    blindfold: Blindfold, request: Watch, follow: Callable[[Watch], AsyncGenerator[EventBatch]]
) -> AsyncGenerator[EventBatch]:
    request = await real_request(blindfold, request)
    try:
        async with aclosing(follow(request)) as batches:
            async for batch in batches:
                yield await masked_reply(blindfold, batch)
    except ServiceError as error:
        raise masked_error(blindfold, error) from None
