"""What callers learn of a failure."""

import structlog

from ...schema.errors import Problem, ServiceError

log = structlog.stdlib.get_logger()


def masked(error: Exception) -> ServiceError:
    """A refusal as it is. Anything else is logged and replaced, because its message may quote a memory."""
    if isinstance(error, ServiceError):
        return error
    log.error("A request failed", exc_info=error)
    return ServiceError("The service failed. Its operator can find this request_id in the log.")


def problem_of(error: Exception) -> Problem:
    refusal = masked(error)
    # If the error ends up in a reference cycle, its frames would keep a large request in memory.
    error.__traceback__ = None
    return refusal.problem(structlog.contextvars.get_contextvars().get("request_id"))
