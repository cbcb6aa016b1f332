"""Memories and facts as resources, which a person can attach to a conversation."""

from typing import Any
from urllib.parse import quote, unquote

import msgspec
from mcp import MCPError
from mcp_types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    ListResourcesResult,
    ListResourceTemplatesResult,
    PaginatedRequestParams,
    ReadResourceRequestParams,
    ReadResourceResult,
    Resource,
    ResourceTemplate,
    TextResourceContents,
)

from ...schema.errors import NotFound, ServiceError
from ...schema.memories import Memory, MemoryPage
from ..dispatch import Dispatcher, caller_of
from ..failures import problem_of
from .context import Context, scope_of

_JSON = "application/json"
_MEMORIES = "memory://memories/"
_PAGE_SIZE = 50
_TITLE_CHARS = 80

# A URI's prefix -> the operation that reads it, and the argument that the rest of the URI gives.
_READERS = {_MEMORIES: ("get_memory", "memory_id"), "memory://facts/": ("get_facts", "fact_key")}


class Resources:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def list(self, context: Context, params: PaginatedRequestParams | None) -> ListResourcesResult:
        cursor = params.cursor if params else None
        page: MemoryPage = await self._call(context, "list_memories", limit=_PAGE_SIZE, cursor=cursor)
        return ListResourcesResult(
            resources=[_resource(memory) for memory in page.memories], next_cursor=page.next_cursor
        )

    async def templates(
        self, context: Context, params: PaginatedRequestParams | None
    ) -> ListResourceTemplatesResult:
        return ListResourceTemplatesResult(
            resource_templates=[
                ResourceTemplate(
                    name=name.removeprefix("get_"),
                    uri_template=f"{prefix}{{{argument}}}",
                    description=self._dispatcher.operations[name].description,
                    mime_type=_JSON,
                )
                for prefix, (name, argument) in _READERS.items()
            ]
        )

    async def read(self, context: Context, params: ReadResourceRequestParams) -> ReadResourceResult:
        for prefix, (name, argument) in _READERS.items():
            if params.uri.startswith(prefix):
                reply = await self._call(
                    context, name, **{argument: unquote(params.uri.removeprefix(prefix))}
                )
                text = msgspec.json.encode(reply).decode()
                return ReadResourceResult(
                    contents=[TextResourceContents(uri=params.uri, mime_type=_JSON, text=text)]
                )
        raise _protocol_error(NotFound(f"A resource's URI starts with {' or '.join(_READERS)}."))

    async def _call(self, context: Context, name: str, **arguments: object) -> Any:
        operation, caller = self._dispatcher.operations[name], caller_of(scope_of(context))
        try:
            return await self._dispatcher.call(operation, caller, arguments, protocol="mcp")
        except ServiceError as error:
            raise _protocol_error(error) from None


def _resource(memory: Memory) -> Resource:
    words = " ".join((memory.summary or memory.text)[: _TITLE_CHARS * 4].split())
    return Resource(
        uri=_MEMORIES + quote(memory.memory_id, safe=""),
        name=memory.memory_id,
        title=words if len(words) <= _TITLE_CHARS else words[: _TITLE_CHARS - 1] + "…",
        description=f"{memory.kind}, {memory.status}, known {memory.known_at:%Y-%m-%d}",
        mime_type=_JSON,
    )


def _protocol_error(error: ServiceError) -> MCPError:
    code = INVALID_PARAMS if error.status < 500 else INTERNAL_ERROR
    return MCPError(code, error.detail, msgspec.to_builtins(problem_of(error)))
