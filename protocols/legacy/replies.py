"""The replies that keyless callers expect where ours differ."""

from typing import Any

import msgspec
import structlog
from starlette.types import Scope

from .. import about
from ..failures import problem_of

ON_FIRST_PORT = "finagent_memory.on_first_port"

log = structlog.stdlib.get_logger()


def failure(error: Exception) -> dict[str, Any]:
    problem = problem_of(error)
    # Several of these callers report success whatever the reply says, so the operator has to hear of it.
    log.warning("A legacy call was refused", code=problem.code, field=problem.field)
    return {"status": "error", "message": problem.detail, "code": problem.code}


def tool_reply(scope: Scope, name: str, reply: object) -> object:
    """The original service's port 8000 signed its replies, and reported health in a shape of its own."""
    if not scope.get(ON_FIRST_PORT) or not isinstance(reply, msgspec.Struct):
        return reply
    fields: dict[str, Any] = msgspec.to_builtins(reply) | {"architecture": about.NAME}
    if name == "health_check":
        report = {
            "timestamp": fields["timestamp"],
            "overall_status": fields["status"],
            "components": {"database": fields["database_health"], **fields["interface_health"]},
        }
        fields |= {"status": "success", "health_report": report}
    return fields
