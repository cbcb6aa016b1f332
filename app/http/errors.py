"""Middleware that gives each request an id, and turns each failure into a problem document (RFC 9457)."""

import re
import secrets
from collections.abc import Callable
from typing import NoReturn

import structlog
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...protocols.wire.errors import masked, method_not_allowed
from ...protocols.wire.responses import problem_response
from ...schema.errors import MalformedRequest, NotFound, ServiceError

_USABLE_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")


class ErrorBoundary:
    def __init__(self, app: ASGIApp, count_response: Callable[[int], None]) -> None:
        self._app = app
        self._count_response = count_response

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _USABLE_ID.fullmatch(given) else secrets.token_hex(8)
        started = False

        async def send_with_id(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                self._count_response(message["status"])
                message["headers"] = [
                    *message.get("headers", ()),
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        tokens = structlog.contextvars.bind_contextvars(request_id=request_id)
        try:
            await self._app(scope, receive, send_with_id)
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = _as_service_error(error) if isinstance(error, HTTPException) else masked(error)
            if not started:
                await problem_response(refusal)(scope, receive, send_with_id)
        finally:
            structlog.contextvars.reset_contextvars(**tokens)
        return None


async def reraise(request: Request, error: Exception) -> NoReturn:
    """Replaces Starlette's plain-text handler of `HTTPException`, so that `ErrorBoundary` answers."""
    raise error


def _as_service_error(error: HTTPException) -> ServiceError:
    if error.status_code == 404:
        return NotFound("There is no such file.")
    if error.status_code == 405:
        return method_not_allowed((error.headers or {}).get("Allow", "GET").split(", "))
    return MalformedRequest("The request cannot be served as it is.")
