"""Calling operations on behalf of one request from an original client."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any

from starlette.datastructures import Headers
from starlette.types import Scope

from ...schema import limits
from ...schema.fields import Agent, Label, Name
from ...schema.legacy import fitting
from ...schema.memories import ListMemories, Memory, MemoryPage, StoredMemory
from ...schema.search import SearchResults
from ...store.pacing import paced
from ..dispatch import Dispatcher, caller_of
from ..wire.arguments import decode
from ..wire.json import as_list
from .arguments import adapted
from .keyless import is_keyless
from .records import describe, off_loop_if_large
from .replies import bounded_list, check_reply_size

Record = dict[str, Any]
Payload = object  # A stored record, to be passed on. It may be JSON text in a `msgspec.Raw`.


class Calls:
    def __init__(self, dispatcher: Dispatcher, scope: Scope, protocol: str) -> None:
        self.dispatcher = dispatcher
        self.caller = caller_of(scope)
        self.headers = Headers(scope=scope)
        self.batch_reply_bytes = 0  # Once a batch has filled its reply, its remaining calls are refused.
        self._scope = scope
        self._protocol = protocol

    async def perform(self, name: str, arguments: Record, idempotency_key: object = None) -> Any:
        check_reply_size(self.batch_reply_bytes)
        operation = self.dispatcher.operations[name]
        given = await adapted(operation, self.caller, arguments)
        return await self.dispatcher.call(
            operation, self._scope, given, protocol=self._protocol, idempotency_key=idempotency_key
        )

    async def store_record(
        self,
        record: Record,
        heading: str,
        content: Record,
        *,
        pool_id: object,
        agent_id: object,
        **fields: object,
    ) -> StoredMemory:
        """Store a record whole, with its heading and content in words as the text.

        With a key, it is stored in the key's pool, whatever pool the record names.
        """
        caller = self.caller
        author = Agent(self.pool(pool_id) or caller.pool_id, fitting(agent_id, Name) or caller.agent_id)
        if not caller.acts_for(author):
            author = caller.agent
        # A label only helps to find the record, so a bad one is no reason to lose it.
        labels = {name: _valid_labels(name, value) for name, value in fields.items()}
        arguments = {
            "text": await off_loop_if_large(content, describe, heading, content),
            "payload": record,
            "pool_id": author.pool_id,
            "agent_id": author.agent_id,
            "visibility": "tenant" if is_keyless(caller) else "pool",
            "on_duplicate": "keep",
        }
        return await self.perform("create_memory", arguments | labels, self.headers.get("idempotency-key"))

    def pool(self, stated: object) -> str | None:
        """Only a keyless caller may name a pool."""
        return fitting(stated, Name) if is_keyless(self.caller) else None

    async def memories(self, arguments: Record, limit: object = None) -> AsyncGenerator[Memory]:
        """Up to `limit`, or else all. These callers cannot follow a cursor, so this does."""
        arguments = arguments | {"limit": limits.PAGE_SIZE if limit is None else limit}
        wanted = None if limit is None else decode(ListMemories, {"limit": limit}).limit
        while True:
            page: MemoryPage = await self.perform("list_memories", arguments)
            async for memory in paced(page.memories):
                yield memory
            if wanted is not None:
                arguments["limit"] = wanted = wanted - len(page.memories)
            if page.next_cursor is None or wanted == 0:
                return
            arguments["cursor"] = page.next_cursor

    async def newest(self, limit: object, **filters: object) -> list[Payload]:
        """The newest records that match; all of them if `limit` is None."""
        return await bounded_list(memory.payload async for memory in self.memories(filters, limit))

    async def search(self, query: object, limit: object, **filters: object) -> list[Payload]:
        if not str(query or "").strip():
            return await self.newest(limit, **filters)
        arguments = {"query": query, "limit": limit, **filters}
        found: SearchResults = await self.perform("search_memories", arguments)
        return [result.memory.payload for result in found.results]


Handler = Callable[[Calls, Record], Awaitable[object]]


def _valid_labels(name: str, label: object) -> object:
    if name in ("keywords", "symbols"):
        return [item for item in as_list(label) or () if fitting(item, Label)]
    return fitting(label, Label)
