"""MCP for the original service's callers. A call that has a key and names no legacy tool is left as it is.

The original service had two MCP servers. A keyless caller gets the tools and replies of the one whose port
it calls.
"""

import msgspec
from mcp import MCPError
from mcp_types import INTERNAL_ERROR, CallToolResult, Tool
from starlette.types import Scope

from .. import about
from ..dispatch import caller_of
from ..mcp.context import ARGUMENTS
from ..mcp.listing import tool_for
from ..mcp.tools import Tools, tool_result
from ..operation import Operation
from ..wire.errors import masked
from ..wire.incremental import Incremental, run_paced
from ..wire.json import as_object
from .arguments import ON_BOTH_PORTS, ORIGINAL_TOOLS, is_adapted
from .calls import Calls, Record
from .keyless import is_keyless
from .records import legacy_budget, record_in
from .replies import failure

ON_MAIN_PORT = "finagent_memory.on_main_port"  # A key of the ASGI scope. The original's main port was 8000.


class ToolsWithLegacy(Tools):
    def _tools_for(self, scope: Scope) -> list[Tool]:
        if not is_keyless(caller := caller_of(scope)):
            return super()._tools_for(scope)
        return [
            _keyless_tool_for(operation)
            for operation in self._dispatcher.for_agents.values()
            if _is_listed(operation, scope) and caller.may(operation.needs)
        ]

    async def _result(self, operation: Operation, scope: Scope) -> CallToolResult:
        if not is_keyless(caller_of(scope)):
            return await super()._result(operation, scope)
        try:
            reply = await self._perform(operation, scope)
            if scope[ON_MAIN_PORT] and isinstance(reply, msgspec.Struct):
                reply = _main_port_reply(operation, reply)
            return await tool_result(scope, reply)
        except Exception as error:
            refusal = masked(error)
            reply = failure(refusal)
            if operation.writes and refusal.status >= 500:  # These callers take any result to mean "stored".
                raise MCPError(INTERNAL_ERROR, refusal.detail, reply) from None
            return await tool_result(scope, reply)

    async def _perform(self, operation: Operation, scope: Scope) -> object:
        if not is_adapted(operation, caller_of(scope)):
            return await super()._perform(operation, scope)
        arguments = await run_paced(_arguments(scope.pop(ARGUMENTS, None)))
        key = arguments.pop("idempotency_key", None)
        return await Calls(self._dispatcher, scope, "mcp").perform(operation.name, arguments, key)


def _arguments(given: object) -> Incremental[Record]:
    arguments = as_object((yield from legacy_budget().decode(given))) or {}
    if "payload" in arguments:
        arguments["payload"] = yield from record_in(arguments["payload"], "{")
    return arguments


def _is_listed(operation: Operation, scope: Scope) -> bool:
    """Each port lists the tools that it had, and the core tools of extensions."""
    if operation.is_extension:
        return operation.toolset == "core"
    if scope[ON_MAIN_PORT]:
        return operation.toolset == "legacy" or operation.name in ON_BOTH_PORTS
    return operation.name in ORIGINAL_TOOLS


def _keyless_tool_for(operation: Operation) -> Tool:
    """No key says who is calling, so the arguments must."""
    tool = tool_for(operation)
    fields = tool.input_schema["properties"]
    if operation.writes and "agent_id" in fields:
        fields["agent_id"]["description"] = "The agent whose memory it is."
        fields.pop("visibility", None)
    return tool


def _main_port_reply(operation: Operation, reply: msgspec.Struct) -> Record:
    """The main port added `architecture` to every reply, and reported health in a shape of its own."""
    fields: Record = _fields_of(reply) | {"architecture": about.NAME}
    if operation.name == "health_check":
        report = {
            "timestamp": fields["timestamp"],
            "overall_status": fields["status"],
            "components": {"database": fields["database_health"], **fields["interface_health"]},
        }
        fields |= {"status": "success", "health_report": report}
    return fields


def _fields_of(reply: msgspec.Struct) -> Record:
    """As they would be encoded, but one level deep: a large reply is not copied."""
    omits_defaults = reply.__struct_config__.omit_defaults
    return {
        field.encode_name: value
        for field in msgspec.structs.fields(reply)
        if (value := getattr(reply, field.name)) is not msgspec.UNSET
        and not (omits_defaults and value is field.default)
    }
