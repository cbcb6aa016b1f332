"""The operations, as one request of a pool's own client may call them."""

from typing import Any

from starlette.datastructures import Headers
from starlette.types import Scope

from ...schema import limits
from ...schema.fields import Agent, Label, Name
from ...schema.legacy import fitting
from ...schema.memories import MemoryPage, StoredMemory
from ...schema.search import SearchResults
from ..dispatch import Dispatcher, caller_of
from ..documents import as_list
from .arguments import adapted
from .keyless import is_keyless

Record = dict[str, Any]


class Calls:
    def __init__(self, dispatcher: Dispatcher, scope: Scope, protocol: str) -> None:
        self.dispatcher = dispatcher
        self.caller = caller_of(scope)
        self.headers = Headers(scope=scope)
        self._protocol = protocol

    async def perform(self, name: str, arguments: Record, idempotency_key: object = None) -> Any:
        operation = self.dispatcher.operations[name]
        return await self.dispatcher.call(
            operation,
            self.caller,
            adapted(operation, self.caller, arguments),
            protocol=self._protocol,
            idempotency_key=idempotency_key,
        )

    async def keep(
        self, record: Record, text: str, *, pool_id: object, agent_id: object, **fields: object
    ) -> StoredMemory:
        """Store a record whole. With a key it is the key's pool's, whatever pool the record names."""
        caller = self.caller
        author = Agent(self.pool(pool_id) or caller.pool_id, fitting(agent_id, Name) or caller.agent_id)
        if not caller.acts_for(author):
            author = caller.agent
        # A label only helps to find the record, so a bad one is no reason to lose it.
        labels = {name: _usable(name, value) for name, value in fields.items()}
        arguments = {
            "text": text,
            "payload": record,
            "pool_id": author.pool_id,
            "agent_id": author.agent_id,
            "visibility": "tenant" if is_keyless(caller) else "pool",
            "on_duplicate": "keep",
        }
        return await self.perform("create_memory", arguments | labels, self.headers.get("idempotency-key"))

    def pool(self, stated: object) -> str | None:
        return fitting(stated, Name) if is_keyless(self.caller) else None

    async def newest(self, limit: object, **filters: object) -> list[Record]:
        page: MemoryPage = await self.perform("list_memories", {"limit": limit, **filters})
        return [memory.payload for memory in page.memories]

    async def every(self, **filters: object) -> list[Record]:
        """Newest first. These callers know nothing of pages."""
        records: list[Record] = []
        arguments = {"limit": limits.PAGE_SIZE, **filters}
        while True:
            page: MemoryPage = await self.perform("list_memories", arguments)
            records += (memory.payload for memory in page.memories)
            if page.next_cursor is None:
                return records
            arguments["cursor"] = page.next_cursor

    async def best(self, query: object, limit: object, **filters: object) -> list[Record]:
        if not str(query or "").strip():
            return await self.newest(limit, **filters)
        found: SearchResults = await self.perform(
            "search_memories", {"query": query, "limit": limit, **filters}
        )
        return [result.memory.payload for result in found.results]


def _usable(name: str, label: object) -> object:
    if name in ("keywords", "symbols"):
        return [item for item in as_list(label) or () if fitting(item, Label)]
    return fitting(label, Label)
