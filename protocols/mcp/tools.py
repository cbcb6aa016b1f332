"""tools/list and tools/call."""

from collections.abc import Collection
from typing import Any

import mcp_types as types
from mcp import MCPError
from starlette.types import Scope

from ..dispatch import Dispatcher, caller_of
from ..operation import Operation
from ..wire.encoding import encode_in_chunks
from ..wire.errors import problem_of
from ..wire.incremental import Incremental, run_paced
from ..wire.json import LazyJson, as_list, as_object, members_of
from ..wire.placeholders import json_or_placeholder, text_or_placeholder
from ..wire.scanner import parse_json_string
from .context import ARGUMENTS, STRUCTURED_REPLY, Context, scope_of
from .listing import tool_for


class Tools:
    def __init__(self, dispatcher: Dispatcher, toolsets: Collection[str]) -> None:
        self._dispatcher = dispatcher
        self._listed = [
            (operation.needs, tool_for(operation))
            for operation in dispatcher.for_agents.values()
            if operation.toolset == "core" or operation.toolset in toolsets
        ]

    async def on_list(self, context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._tools_for(scope_of(context)))

    async def on_call(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        operation = self._dispatcher.for_agents.get(params.name)
        if operation is None:
            raise MCPError(
                types.INVALID_PARAMS, "Unknown tool. tools/list names the tools that this key may use."
            )
        return await self._result(operation, scope_of(context))

    def _tools_for(self, scope: Scope) -> list[types.Tool]:
        caller = caller_of(scope)
        return [tool for needs, tool in self._listed if caller.may(needs)]

    async def _result(self, operation: Operation, scope: Scope) -> types.CallToolResult:
        try:
            return await tool_result(scope, await self._perform(operation, scope))
        except Exception as error:
            return await tool_result(scope, problem_of(error), is_error=True)

    async def _perform(self, operation: Operation, scope: Scope) -> object:
        arguments = await run_paced(_arguments(scope.pop(ARGUMENTS, None)))
        key = arguments.pop("idempotency_key", None)
        is_lazy = isinstance(arguments.get("memories"), LazyJson)
        return await self._dispatcher.call(
            operation, scope, arguments, protocol="mcp", idempotency_key=key, payloads_may_be_text=is_lazy
        )


def _arguments(given: object) -> Incremental[dict[str, Any]]:
    """Parse payloads that were sent as JSON text, as several clients send every object.

    A large batch is not decoded yet, so the dispatcher parses its payloads: see `payloads_may_be_text`.
    """
    arguments = (yield from members_of(given)) or {}
    for memory in (arguments, *(as_list(arguments.get("memories")) or ())):
        if (fields := as_object(memory)) and "payload" in fields:
            fields["payload"] = yield from parse_json_string(fields["payload"], "{")
    return arguments


async def tool_result(scope: Scope, reply: object, *, is_error: bool = False) -> types.CallToolResult:
    chunks = await encode_in_chunks(reply)
    if chunks[0].startswith(b"{"):
        scope[STRUCTURED_REPLY] = json_or_placeholder(scope, chunks)
    text = await text_or_placeholder(scope, chunks)
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
