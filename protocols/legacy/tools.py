"""The original service had two MCP servers. A keyless caller meets the one whose port it calls."""

from collections.abc import Iterable
from typing import Any

import msgspec
from starlette.types import Scope

from .. import about
from ..operation import Operation

ON_FIRST_PORT = "finagent_memory.on_first_port"

_ON_BOTH_PORTS = ("health_check", "create_relationship")
ORIGINAL_TOOLS = ("store_memory", "retrieve_memory", "semantic_search", "get_statistics", *_ON_BOTH_PORTS)


def listed(scope: Scope, offered: Iterable[Operation]) -> list[Operation]:
    """The tools that this port had, and the desk's own."""

    def is_listed(operation: Operation) -> bool:
        if operation.is_extension:
            return operation.toolset == "core"
        if scope[ON_FIRST_PORT]:
            return operation.toolset == "legacy" or operation.name in _ON_BOTH_PORTS
        return operation.name in ORIGINAL_TOOLS

    return list(filter(is_listed, offered))


def reply_to(scope: Scope, name: str, reply: object) -> object:
    """The first port signed its replies, and reported health in a shape of its own."""
    if not scope[ON_FIRST_PORT] or not isinstance(reply, msgspec.Struct):
        return reply
    fields: dict[str, Any] = _fields_of(reply) | {"architecture": about.NAME}
    if name == "health_check":
        report = {
            "timestamp": fields["timestamp"],
            "overall_status": fields["status"],
            "components": {"database": fields["database_health"], **fields["interface_health"]},
        }
        fields |= {"status": "success", "health_report": report}
    return fields


def _fields_of(reply: msgspec.Struct) -> dict[str, Any]:
    """As they would be encoded, but one level deep: a large reply is not copied."""
    omits_defaults = reply.__struct_config__.omit_defaults
    return {
        field.encode_name: value
        for field in msgspec.structs.fields(reply)
        if (value := getattr(reply, field.name)) is not msgspec.UNSET
        and not (omits_defaults and value is field.default)
    }
