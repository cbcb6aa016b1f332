"""tools/list and tools/call."""

from collections.abc import Collection
from typing import Any

import msgspec
from mcp import MCPError
from mcp_types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    PaginatedRequestParams,
    TextContent,
)
from starlette.types import Scope

from ..dispatch import Dispatcher, caller_of
from ..documents import as_list, as_object, unwrapped
from ..failures import masked, problem_of
from ..legacy import tools as legacy
from ..legacy.arguments import adapted
from ..legacy.keyless import is_keyless
from ..legacy.replies import failure
from .context import ARGUMENTS, STRUCTURED_REPLY, Context, scope_of
from .listing import keyless_tool_for, tool_for


class Tools:
    def __init__(self, dispatcher: Dispatcher, toolsets: Collection[str]) -> None:
        self._dispatcher = dispatcher
        self._listed = [
            (operation.needs, tool_for(operation))
            for operation in dispatcher.for_agents.values()
            if operation.toolset == "core" or operation.toolset in toolsets
        ]

    async def list(self, context: Context, params: PaginatedRequestParams | None) -> ListToolsResult:
        scope = scope_of(context)
        caller = caller_of(scope)
        if is_keyless(caller):
            listed = legacy.listed(scope, self._dispatcher.for_agents.values())
            return ListToolsResult(tools=[keyless_tool_for(one) for one in listed if caller.may(one.needs)])
        return ListToolsResult(tools=[tool for needs, tool in self._listed if caller.may(needs)])

    async def call(self, context: Context, params: CallToolRequestParams) -> CallToolResult:
        operation = self._dispatcher.for_agents.get(params.name)
        if operation is None:
            raise MCPError(INVALID_PARAMS, "Unknown tool. tools/list names the tools that this key may use.")
        scope = scope_of(context)
        arguments: dict[str, Any] = scope.get(ARGUMENTS, {})
        key = arguments.pop("idempotency_key", None)
        _parse_payloads(arguments)
        caller = caller_of(scope)
        try:
            reply = await self._dispatcher.call(
                operation, caller, adapted(operation, caller, arguments), protocol="mcp", idempotency_key=key
            )
            return _result(scope, legacy.reply_to(scope, params.name, reply) if is_keyless(caller) else reply)
        except Exception as error:
            if not is_keyless(caller):
                return _result(scope, problem_of(error), is_error=True)
            refusal = masked(error)
            reply = failure(refusal)
            if operation.writes and refusal.status >= 500:  # These callers take any result to mean "stored".
                raise MCPError(INTERNAL_ERROR, refusal.detail, reply) from None
            return _result(scope, reply)


def _parse_payloads(arguments: dict[str, Any]) -> None:
    """Several clients send every object as JSON text."""
    for holder in (arguments, *(as_list(arguments.get("memories")) or ())):
        if (fields := as_object(holder)) and "payload" in fields:
            fields["payload"] = unwrapped(fields["payload"], "{")


def _result(scope: Scope, reply: object, *, is_error: bool = False) -> CallToolResult:
    text = msgspec.json.encode(reply)
    if text.startswith(b"{"):
        scope[STRUCTURED_REPLY] = text
    return CallToolResult(content=[TextContent(text=text.decode())], is_error=is_error)
