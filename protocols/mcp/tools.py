"""tools/list and tools/call."""

from collections.abc import Collection
from typing import Any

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
from ..legacy import tools as legacy
from ..legacy.arguments import adapted, is_adapted
from ..legacy.keyless import is_keyless
from ..legacy.records import legacy_allowance
from ..legacy.replies import failure
from ..wire.encoding import encoded
from ..wire.errors import masked, problem_of
from ..wire.json import as_list, as_object
from ..wire.opening import members_of, unwrapped
from ..wire.outline import Outline
from ..wire.splicing import as_json, as_text
from ..wire.steps import Steps, in_turns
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
        caller = caller_of(scope)
        try:
            arguments = await in_turns(_arguments(scope, take_any=is_adapted(operation, caller)))
            key = arguments.pop("idempotency_key", None)
            reply = await self._dispatcher.call(
                operation,
                scope,
                await adapted(operation, caller, arguments),
                protocol="mcp",
                idempotency_key=key,
                payloads_may_be_text=isinstance(arguments.get("memories"), Outline),
            )
            if is_keyless(caller):
                reply = legacy.reply_to(scope, params.name, reply)
            return await _result(scope, reply)
        except Exception as error:
            if not is_keyless(caller):
                return await _result(scope, problem_of(error), is_error=True)
            refusal = masked(error)
            reply = failure(refusal)
            if operation.writes and refusal.status >= 500:  # These callers take any result to mean "stored".
                raise MCPError(INTERNAL_ERROR, refusal.detail, reply) from None
            return await _result(scope, reply)


def _arguments(scope: Scope, *, take_any: bool) -> Steps[dict[str, Any]]:
    """Several clients send every object as JSON text. In a large batch, the dispatcher reads that text."""
    given = scope.pop(ARGUMENTS, None)
    if take_any:
        given = yield from legacy_allowance().admit(given)
    arguments = (yield from members_of(given)) or {}
    allowance = legacy_allowance()
    for holder in (arguments, *(() if take_any else as_list(arguments.get("memories")) or ())):
        if (fields := as_object(holder)) and isinstance(fields.get("payload"), str):
            payload = yield from unwrapped(fields["payload"], "{")
            fields["payload"] = (yield from allowance.admit(payload)) if take_any else payload
    return arguments


async def _result(scope: Scope, reply: object, *, is_error: bool = False) -> CallToolResult:
    chunks = await encoded(reply)
    if chunks[0].startswith(b"{"):
        scope[STRUCTURED_REPLY] = as_json(scope, chunks)
    return CallToolResult(content=[TextContent(text=await as_text(scope, chunks))], is_error=is_error)
