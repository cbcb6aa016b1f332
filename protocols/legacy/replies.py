"""A refusal, as the original service's callers expect it."""

from typing import Any

import structlog

from ..wire.errors import problem_of

log = structlog.stdlib.get_logger()


def failure(error: Exception) -> dict[str, Any]:
    problem = problem_of(error)
    # Several of these callers report success whatever the reply says, so the operator has to hear of it.
    log.warning("A legacy call was refused", code=problem.code, field=problem.field)
    return {"status": "error", "message": problem.detail, "code": problem.code}
