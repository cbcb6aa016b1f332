"""What the endpoint hands to the SDK's handlers, through the HTTP request."""

from typing import Any

from mcp.server.context import ServerRequestContext
from starlette.requests import Request
from starlette.types import Scope

Context = ServerRequestContext[Any, Request]

ARGUMENTS = "finagent_memory.tool_arguments"


def scope_of(context: Context) -> Scope:
    if context.request is None:
        raise RuntimeError("MCP is served over HTTP alone")
    return context.request.scope
