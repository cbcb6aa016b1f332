"""Errors that every protocol raises, and what a caller is told about a failure."""

from collections.abc import Iterable

import structlog

from ...schema import limits
from ...schema.errors import InvalidInput, MethodNotAllowed, Problem, ServiceError

log = structlog.stdlib.get_logger()

TOO_DEEP = f"must not nest more than {limits.NESTING_DEPTH} levels deep"
NOT_UNICODE = "must be valid Unicode, but holds half of a surrogate pair"


def invalid(field: str, complaint: str) -> InvalidInput:
    return InvalidInput(f"{field or 'The request'} {complaint}.", field=field or None)


def method_not_allowed(allowed: Iterable[str]) -> MethodNotAllowed:
    methods = sorted(allowed)
    return MethodNotAllowed(f"This route takes {' or '.join(methods)}.", context={"allow": methods})


def masked(error: Exception) -> ServiceError:
    """Log and replace any error but a `ServiceError`, because its message may quote a memory."""
    if isinstance(error, ServiceError):
        return error
    log.error("A request failed", exc_info=error)
    return ServiceError("The service failed. Its operator can find this request_id in the log.")


def problem_of(error: Exception) -> Problem:
    refusal = masked(error)
    # If the error ends up in a reference cycle, its frames would keep a large request in memory.
    error.__traceback__ = None
    return refusal.problem(structlog.contextvars.get_contextvars().get("request_id"))
