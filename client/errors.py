"""Turns error replies into the service's exceptions, and defines two that only the client raises."""

from typing import Any

import httpx
import msgspec

from ..schema import errors
from ..schema.errors import ServiceError, Unavailable


class Unreachable(Unavailable):
    """No reply came. A write may have been stored: retry it with `context["idempotency_key"]`."""

    code = "unreachable"


class UnexpectedReply(ServiceError):
    """The reply is not in this service's format, so the URL may be wrong."""

    status, code = 502, "unexpected_reply"


class _Problem(msgspec.Struct):
    code: str
    detail: str
    field: str | None = None
    context: dict[str, Any] | None = None
    request_id: str | None = None


_KNOWN = [kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, ServiceError)]
_BY_CODE = {kind.code: kind for kind in _KNOWN}
_BY_STATUS = {kind.status: kind for kind in _KNOWN if ServiceError in kind.__bases__}


def error_of(response: httpx.Response) -> ServiceError:
    """The exception for an error reply. A code from a newer server falls back on its status's class."""
    status = response.status_code
    try:
        problem = msgspec.json.decode(response.content, type=_Problem)
    except ValueError:
        answer = f"{origin(response.url)} answered {status} {response.reason_phrase}".rstrip()
        if status in (502, 503, 504):
            return Unavailable(f"{answer}. Try again later.")
        if status in (413, 429):
            return _BY_STATUS[status](f"{answer}.")
        return UnexpectedReply(f"{answer}, and not as finagent-memory does. Check the URL.")
    kind = _BY_CODE.get(problem.code) or _BY_STATUS.get(status, ServiceError)
    error = kind(problem.detail, field=problem.field, context=problem.context)
    vars(error).update(code=problem.code, status=status)
    if problem.request_id:
        error.add_note(f"Request id: {problem.request_id}")
    return error


def origin(url: httpx.URL) -> str:
    """A URL without the password or the query that it may hold."""
    return f"{url.scheme}://{url.netloc.decode()}"
