"""An operation is declared once; routes, OpenAPI, MCP tools and A2A skills all derive from that."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, get_type_hints

from msgspec import Struct

from ..store.caller import Permission
from ..store.handles import Handle

Handler = Callable[[Any, Any], Awaitable[Any]]


class Route(NamedTuple):
    method: str
    path: str


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    input: type[Struct]
    output: type[Any]
    handle: type[Handle]
    handler: Handler
    needs: Permission
    route: Route | None
    for_agents: bool
    toolset: str | None
    creates: bool
    raw_json: bool = False
    large_replies: bool = False
    uploads: bool = False
    # The table sets these two.
    subject: str = ""  # Its tag in OpenAPI.
    is_extension: bool = False

    @property
    def writes(self) -> bool:
        return self.handle.writes


def operation(
    *,
    needs: Permission,
    get: str | None = None,
    post: str | None = None,
    put: str | None = None,
    delete: str | None = None,
    for_agents: bool = False,
    toolset: str | None = None,
    creates: bool = False,
    raw_json: bool = False,
    large_replies: bool = False,
    uploads: bool = False,
) -> Callable[[Handler], Operation]:
    """Declare `async def name(request: Input, handle: Reader) -> Output` as an operation.

    The handle's type decides what the function can read or write; its docstring is what users and LLMs read.
    `for_agents` offers it by name over MCP and A2A, and a `toolset` also lists it among the MCP tools.
    With `creates`, REST answers 201 unless the reply says that it is a `duplicate`.
    `raw_json` is for a function that never looks inside a payload: each may stay a `msgspec.Raw`.
    With `large_replies`, one key's calls run only a few at a time, unless their `limit` is small.
    With `uploads`, REST takes either a file or JSON as the body, and can stream the call's progress.
    """
    paths = {"GET": get, "POST": post, "PUT": put, "DELETE": delete}
    route = next((Route(method, path) for method, path in paths.items() if path), None)

    def declare(handler: Handler) -> Operation:
        hints = get_type_hints(handler)
        request, handle = (hints[name] for name in inspect.signature(handler).parameters)
        return Operation(
            name=handler.__name__,
            description=inspect.getdoc(handler) or "",
            input=request,
            output=hints["return"],
            handle=handle,
            handler=handler,
            needs=needs,
            route=route,
            for_agents=for_agents or toolset is not None,
            toolset=toolset,
            creates=creates,
            raw_json=raw_json,
            large_replies=large_replies,
            uploads=uploads,
        )

    return declare
