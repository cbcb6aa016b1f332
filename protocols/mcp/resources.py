"""Memories, facts and events as resources, which a person can attach to a conversation."""

from typing import Any

import mcp_types as types
import msgspec
from mcp import MCPError

from ...schema.errors import ServiceError
from ...schema.memories import Memory, MemoryPage
from ..dispatch import Dispatcher
from ..wire.encoding import encode_in_chunks
from ..wire.errors import problem_of
from ..wire.placeholders import text_or_placeholder
from . import uris
from .context import Context, scope_of

_JSON = "application/json"
_PAGE_SIZE = 50
_TITLE_CHARS = 80


class Resources:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def list(
        self, context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        cursor = params.cursor if params else None
        page: MemoryPage = await self._call(context, "list_memories", {"limit": _PAGE_SIZE, "cursor": cursor})
        return types.ListResourcesResult(
            resources=[_resource(memory) for memory in page.memories], next_cursor=page.next_cursor
        )

    async def templates(
        self, context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(
            resource_templates=[
                types.ResourceTemplate(
                    name=name,
                    uri_template=template,
                    description=self._dispatcher.operations[operation].description,
                    mime_type=_JSON,
                )
                for name, (template, operation) in uris.TEMPLATES.items()
            ]
        )

    async def read(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        try:
            name, arguments = uris.resolve(params.uri)
        except ServiceError as error:
            raise protocol_error(error) from None
        text = await text_or_placeholder(
            scope_of(context), await encode_in_chunks(await self._call(context, name, arguments))
        )
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type=_JSON, text=text)]
        )

    async def _call(self, context: Context, name: str, arguments: dict[str, Any]) -> Any:
        operation = self._dispatcher.operations[name]
        try:
            return await self._dispatcher.call(operation, scope_of(context), arguments, protocol="mcp")
        except ServiceError as error:
            raise protocol_error(error) from None


def _resource(memory: Memory) -> types.Resource:
    words = " ".join((memory.summary or memory.text)[: _TITLE_CHARS * 4].split())
    return types.Resource(
        uri=uris.of_memory(memory.memory_id),
        name=memory.memory_id,
        title=words if len(words) <= _TITLE_CHARS else words[: _TITLE_CHARS - 1] + "…",
        description=f"{memory.kind}, {memory.status}, known {memory.known_at:%Y-%m-%d}",
        mime_type=_JSON,
    )


def protocol_error(error: Exception) -> MCPError:
    problem = problem_of(error)
    code = types.INVALID_PARAMS if problem.status < 500 else types.INTERNAL_ERROR
    return MCPError(code, problem.detail, msgspec.to_builtins(problem))
