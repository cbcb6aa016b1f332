"""The HTTP replies that all endpoints share."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from .failures import problem_of

PROBLEM_MEDIA_TYPE = "application/problem+json"


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def problem_response(error: Exception) -> Response:
    problem = problem_of(error)
    context = problem.context or {}
    headers: dict[str, str] = {}
    if problem.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    elif problem.status == 405:
        headers["Allow"] = ", ".join(context.get("allow", ()))
    elif problem.status in (429, 503):
        headers["Retry-After"] = str(context.get("retry_after", 1))
    return Response(msgspec.json.encode(problem), problem.status, headers, PROBLEM_MEDIA_TYPE)
