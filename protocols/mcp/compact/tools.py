"""tools/list and tools/call of the compact endpoint."""

import inspect
from collections.abc import Awaitable, Callable
from datetime import tzinfo
from functools import partial
from typing import Any, NamedTuple, get_type_hints

import mcp_types as types
from mcp import MCPError
from msgspec import Struct
from starlette.types import Scope

from ....store.caller import Permission
from ...dispatch import Dispatcher, caller_of
from ...json_schema import Schema
from ...wire.arguments import DecodeOptions, decode_incrementally
from ...wire.blanks import without_blanks
from ...wire.errors import problem_of
from ...wire.incremental import run_paced
from ...wire.json import members_of
from ..context import ARGUMENTS, Context, scope_of
from ..listing import portable_schema
from . import read_tools, write_tools
from .calls import Calls
from .days import calendar_day, day_of_blind_run
from .escaping import one_line
from .repairs import repaired

# OpenAI's strict mode and Gemini both take these keywords. Limits are checked on the call instead.
_KEYWORDS = ("type", "enum", "items", "description")


class CompactTool(NamedTuple):
    run: Callable[[Any, Calls], Awaitable[str]]
    needs: Permission
    arguments: type[Struct]
    listed: types.Tool


def _declare(
    run: Callable[[Any, Calls], Awaitable[str]], needs: Permission, *, destructive: bool = False
) -> CompactTool:
    arguments = get_type_hints(run)["given"]
    schema = portable_schema(arguments)
    listed = types.Tool(
        name=run.__name__,
        description=" ".join((inspect.getdoc(run) or "").split()),
        input_schema={
            "type": "object",
            "properties": {name: _plain(field) for name, field in schema["properties"].items()},
            "required": schema["required"],
            "additionalProperties": False,
        },
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
        if needs is Permission.READ
        else types.ToolAnnotations(destructive_hint=destructive, open_world_hint=False),
    )
    return CompactTool(run, needs, arguments, listed)


def _plain(field: Schema) -> Schema:
    return {key: _plain(field[key]) if key == "items" else field[key] for key in _KEYWORDS if key in field}


TOOLS = {
    tool.listed.name: tool
    for tool in (
        _declare(read_tools.recall, Permission.READ),
        _declare(read_tools.read, Permission.READ),
        _declare(write_tools.remember, Permission.WRITE),
        _declare(write_tools.correct, Permission.AMEND, destructive=True),
        _declare(write_tools.retract, Permission.AMEND, destructive=True),
        _declare(write_tools.dispute, Permission.AMEND),
        _declare(write_tools.record_outcome, Permission.WRITE),
    )
}


class CompactTools:
    def __init__(self, dispatcher: Dispatcher, zone: tzinfo) -> None:
        self._dispatcher = dispatcher
        self._zone = zone

    async def on_list(self, context: Context, params: object) -> types.ListToolsResult:
        caller = caller_of(scope_of(context))
        return types.ListToolsResult(tools=[tool.listed for tool in TOOLS.values() if caller.may(tool.needs)])

    async def on_call(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        if (tool := TOOLS.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool. The tools are {', '.join(TOOLS)}.")
        try:
            text = await self._run(tool, scope_of(context))
        except Exception as error:
            return types.CallToolResult(content=[types.TextContent(text=_explained(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)])

    async def _run(self, tool: CompactTool, scope: Scope) -> str:
        caller_of(scope).require(tool.needs)
        given = await run_paced(members_of(scope.pop(ARGUMENTS, None))) or {}
        day = day_of_blind_run if await self._dispatcher.is_blind(scope) else calendar_day
        calls = Calls(
            self._dispatcher, scope, partial(day, zone=self._zone), given.pop("idempotency_key", None)
        )
        options = DecodeOptions(blank_rule=without_blanks)
        given = repaired(tool.arguments, given)
        arguments = await run_paced(decode_incrementally(tool.arguments, given, options))
        return await tool.run(arguments, calls)


def _explained(error: Exception) -> str:
    problem = problem_of(error)
    detail = one_line(problem.detail)  # It may name an agent or a company.
    return f"{detail} The request_id is {problem.request_id}." if problem.status == 500 else detail
