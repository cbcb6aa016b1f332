"""Memories, facts and events as resources, which a person can attach to a conversation."""

from typing import Any
from urllib.parse import quote, unquote

import mcp_types as types
import msgspec
from mcp import MCPError

from ...schema.errors import NotFound, ServiceError
from ...schema.feed import Watch
from ...schema.memories import Memory, MemoryPage
from ..dispatch import Dispatcher
from ..wire.encoding import encode_in_chunks
from ..wire.errors import problem_of
from ..wire.placeholders import text_or_placeholder
from ..wire.requests import query_arguments
from .context import Context, scope_of

_JSON = "application/json"
_PAGE_SIZE = 50
_TITLE_CHARS = 80

_MEMORIES = "memory://memories/"
_FACTS = "memory://facts/"
_EVENTS = "memory://events"
# A kind of resource -> its URI template, and the operation that reads it.
_TEMPLATES = {
    "memory": (_MEMORIES + "{memory_id}", "get_memory"),
    "facts": (_FACTS + "{fact_key}", "get_facts"),
    "events": (_EVENTS + "{?" + ",".join(Watch.__struct_fields__) + "}", "watch"),
}


class Resources:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def list(
        self, context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        cursor = params.cursor if params else None
        page: MemoryPage = await self._call(context, "list_memories", {"limit": _PAGE_SIZE, "cursor": cursor})
        resources = [_resource(memory) for memory in page.memories]
        return types.ListResourcesResult(resources=resources, next_cursor=page.next_cursor)

    async def templates(self, context: Context, params: object) -> types.ListResourceTemplatesResult:
        templates = [
            types.ResourceTemplate(
                name=name,
                uri_template=template,
                description=self._dispatcher.operations[operation].description,
                mime_type=_JSON,
            )
            for name, (template, operation) in _TEMPLATES.items()
        ]
        return types.ListResourceTemplatesResult(resource_templates=templates)

    async def read(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        try:
            name, arguments = resolve_uri(params.uri)
        except ServiceError as error:
            raise protocol_error(error) from None
        chunks = await encode_in_chunks(await self._call(context, name, arguments))
        text = await text_or_placeholder(scope_of(context), chunks)
        contents = types.TextResourceContents(uri=params.uri, mime_type=_JSON, text=text)
        return types.ReadResourceResult(contents=[contents])

    async def _call(self, context: Context, name: str, arguments: dict[str, Any]) -> Any:
        operation = self._dispatcher.operations[name]
        try:
            return await self._dispatcher.call(operation, scope_of(context), arguments, protocol="mcp")
        except ServiceError as error:
            raise protocol_error(error) from None


def resolve_uri(uri: str) -> tuple[str, dict[str, Any]]:
    """The operation that reads a resource, and its arguments."""
    if uri.startswith(_MEMORIES):
        return "get_memory", {"memory_id": unquote(uri.removeprefix(_MEMORIES))}
    if uri.startswith(_FACTS):
        return "get_facts", {"fact_key": unquote(uri.removeprefix(_FACTS))}
    path, _, query = uri.partition("?")
    if path == _EVENTS:
        return "watch", query_arguments(query.encode(errors="surrogatepass"))
    raise NotFound(f"A resource's URI starts with {_MEMORIES}, {_FACTS} or {_EVENTS}.")


def _resource(memory: Memory) -> types.Resource:
    words = " ".join((memory.summary or memory.text)[: _TITLE_CHARS * 4].split())
    return types.Resource(
        uri=_MEMORIES + quote(memory.memory_id, safe=""),
        name=memory.memory_id,
        title=words if len(words) <= _TITLE_CHARS else words[: _TITLE_CHARS - 1] + "…",
        description=f"{memory.kind}, {memory.status}, known {memory.known_at:%Y-%m-%d}",
        mime_type=_JSON,
    )


def protocol_error(error: Exception) -> MCPError:
    problem = problem_of(error)
    code = types.INVALID_PARAMS if problem.status < 500 else types.INTERNAL_ERROR
    return MCPError(code, problem.detail, msgspec.to_builtins(problem))
