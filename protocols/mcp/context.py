"""Values that the endpoint and the handlers exchange through the ASGI scope, bypassing the SDK."""

from typing import Any

from mcp.server.context import ServerRequestContext
from starlette.requests import Request
from starlette.types import Scope

Context = ServerRequestContext[Any, Request]

ARGUMENTS = "finagent_memory.tool_arguments"
STRUCTURED_REPLY = "finagent_memory.structured_reply"


def scope_of(context: Context) -> Scope:
    if context.request is None:
        raise RuntimeError("MCP is served over HTTP alone")
    return context.request.scope
