"""The errors that callers see, each with a stable code."""

from collections.abc import Generator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, ClassVar

from msgspec import Struct


class Problem(Struct, kw_only=True, omit_defaults=True):
    """An RFC 9457 problem document. MCP and A2A carry the same one."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    field: str | None = None
    context: dict[str, Any] | None = None
    request_id: str | None = None


class ServiceError(Exception):
    """A refusal or a failure. `detail` says what to do, and never quotes a key or a memory."""

    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal_error"

    def __init__(
        self, detail: str, *, field: str | None = None, context: dict[str, Any] | None = None
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field
        self.context = context

    def problem(self, request_id: str | None = None) -> Problem:
        return Problem(
            type=f"urn:finagent-memory:problem:{self.code}",
            title=HTTPStatus(self.status).phrase,
            status=self.status,
            code=self.code,
            detail=self.detail,
            field=self.field,
            context=self.context,
            request_id=request_id,
        )

    def within(self, place: str) -> "ServiceError":
        """A copy of this error with `place`, such as `memories[3]`, prefixed to its detail and field."""
        field = f"{place}.{self.field}" if self.field else place
        return type(self)(f"{place}: {self.detail}", field=field, context=self.context)


@contextmanager
def errors_within(place: str) -> Generator[None]:
    """Name the place in the request that a refusal is about."""
    try:
        yield
    except ServiceError as error:
        raise error.within(place) if error.status < 500 else error from None


class MalformedRequest(ServiceError):
    status, code = 400, "malformed_request"


class Unauthenticated(ServiceError):
    status, code = 401, "unauthenticated"


class Forbidden(ServiceError):
    status, code = 403, "forbidden"


class OriginNotAllowed(Forbidden):
    code = "origin_not_allowed"


class NotFound(ServiceError):
    status, code = 404, "not_found"


class MethodNotAllowed(ServiceError):
    status, code = 405, "method_not_allowed"


class Conflict(ServiceError):
    status, code = 409, "conflict"


class Duplicate(Conflict):
    code = "duplicate"


class Tombstoned(Conflict):
    code = "tombstoned"


class IdempotencyConflict(Conflict):
    code = "idempotency_conflict"


class HistoryDiverged(Conflict):
    code = "history_diverged"


class TooLarge(ServiceError):
    status, code = 413, "too_large"


class HostNotAllowed(ServiceError):
    status, code = 421, "host_not_allowed"


class InvalidInput(ServiceError):
    status, code = 422, "invalid_input"


class BeyondClock(InvalidInput):
    code = "beyond_clock"


class Overloaded(ServiceError):
    status, code = 429, "overloaded"


class Unavailable(ServiceError):
    status, code = 503, "unavailable"


class DiskFull(Unavailable):
    """A 503 rather than a 507, so that clients retry it and outboxes keep their writes."""

    code = "disk_full"


class StartupError(Exception):
    """Why the service cannot be started, found or stopped: one line that tells an operator what to do."""
