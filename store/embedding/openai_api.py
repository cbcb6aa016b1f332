"""Calling an OpenAI-compatible endpoint: what is retried, and what each failure means.

The `openai` package does not fit: it always adds the headers in OPENAI_CUSTOM_HEADERS, which may hold another
provider's key, and it would retry the 500 with which llama.cpp refuses a long input.
"""

import asyncio
import math
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import tenacity

from ...schema.errors import Unavailable

FIRST_PAUSE_SECONDS = 0.5
_ATTEMPTS = 4
_PATIENCE_SECONDS = 65  # Enough to wait out a limit that is counted by the minute.
_CHECK_SETTINGS = "Check its URL, its key and the model's name."
# Providers share no status or code for this: llama.cpp answers 500, TEI 413 or 422, and most others 400.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum model length|too (long|large)|must have less than", re.I
)


class EndpointError(Exception):
    """Its text never holds the URL or the reply, which may hold a key or a memory."""

    def __init__(self, cause: str, advice: str = _CHECK_SETTINGS, retry_after: float | None = None) -> None:
        super().__init__(f"{cause}. {advice}")
        self.cause = cause
        self.retry_after = retry_after

    def as_unavailable(self, endpoint: str) -> Unavailable:
        context = {"retry_after": math.ceil(self.retry_after)} if self.retry_after else None
        return Unavailable(f"The {endpoint} endpoint {self}", context=context)


class TransientError(EndpointError):
    """The same request may succeed soon."""


class RateLimitError(TransientError):
    pass


class RejectedError(EndpointError):
    """The endpoint will never take this request."""


class TooLongError(RejectedError):
    pass


class FilteredError(RejectedError):
    pass


class Endpoint:
    """One route of an API. Redirects are not followed, so the key goes nowhere else."""

    def __init__(self, url: str, path: str, api_key: str | None, timeout: float) -> None:
        """Blocks while certificates load. Raises `EndpointError`, as the two ways to post do."""
        self._options: dict[str, Any] = {
            "headers": {"Authorization": f"Bearer {api_key}"} if api_key else {},
            "timeout": httpx.Timeout(timeout, connect=5),
        }
        try:
            base = httpx.URL(url)
            self._url = base.copy_with(path=base.path.rstrip("/").removesuffix(path) + path)
            self._client = httpx.AsyncClient(**self._options)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise _unreachable(error) from None
        self._resume_at = -math.inf

    async def post(self, body: object) -> bytes:
        return await tenacity.AsyncRetrying(**_RETRIES)(self._attempt, body)

    def post_blocking(self, body: object) -> bytes:
        return tenacity.Retrying(**_RETRIES)(self._attempt_blocking, body)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _attempt(self, body: object) -> bytes:
        # A pause that one request was asked for applies to those beside it too.
        if (pause := self._resume_at - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        try:
            return _content(await self._client.post(self._url, json=body))
        except (httpx.HTTPError, UnicodeError) as error:
            raise _unreachable(error) from None
        except TransientError as error:
            if error.retry_after and error.retry_after < _PATIENCE_SECONDS:
                self._resume_at = max(self._resume_at, time.monotonic() + error.retry_after)
            raise

    def _attempt_blocking(self, body: object) -> bytes:
        try:
            return _content(httpx.post(self._url, json=body, **self._options))
        except (httpx.HTTPError, UnicodeError) as error:
            raise _unreachable(error) from None


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, TransientError) and error.retry_after is not None:
        return error.retry_after
    first = FIRST_PAUSE_SECONDS * (2 if isinstance(error, RateLimitError) else 1)
    return (tenacity.wait_exponential(first) + tenacity.wait_random(0, first))(state)


_RETRIES: dict[str, Any] = {
    "retry": tenacity.retry_if_exception_type(TransientError),
    "wait": _pause,
    "stop": tenacity.stop_after_attempt(_ATTEMPTS) | tenacity.stop_before_delay(_PATIENCE_SECONDS),
    "reraise": True,
}


def _unreachable(error: Exception) -> EndpointError:
    name = type(error).__name__
    if isinstance(error, httpx.ReadTimeout):
        return EndpointError("took too long to answer", "Try again when it is less busy.")
    if isinstance(error, httpx.NetworkError | httpx.TimeoutException | httpx.RemoteProtocolError):
        return TransientError(f"could not be reached ({name})", "Check that it is running, and its URL.")
    return EndpointError(f"could not be reached ({name})")


def _content(reply: httpx.Response) -> bytes:
    if reply.is_success:
        return reply.content
    status, said = reply.status_code, reply.text[:4_000]
    answered = f"answered {status}"
    if status == 402 or (status == 429 and "insufficient_quota" in said):
        raise EndpointError(f"{answered}: the account's quota is used up", "Check its plan and billing.")
    if status == 429:
        raise RateLimitError(f"{answered}: its rate limit is reached", "Wait, then retry.", _asked(reply))
    if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(said)):
        raise TooLongError(f"{answered}: the input is beyond the model's token limit")
    if status == 400 and "content_filter" in said:
        raise FilteredError(f"{answered}: its content filter blocked the input")
    if status in (400, 422):
        raise RejectedError(answered)
    if status in (401, 403):
        raise EndpointError(f"{answered}: it refuses the key", "Check the key, and what it may use.")
    if status == 404:
        advice = "Check the model's name, and the URL, which usually ends in /v1."
        raise EndpointError(f"{answered}: it has no such model or route", advice)
    if status == 501:  # llama.cpp, when it was started for the other kind of model
        raise EndpointError(f"{answered}: it does not serve this kind of request")
    if status in (408, 409) or reply.is_server_error:
        raise TransientError(answered, "Try again when it is back.", _asked(reply))
    raise EndpointError(answered)


def _asked(reply: httpx.Response) -> float | None:
    """The seconds that the reply asks us to wait: in Azure's header, as a number, or as a date."""
    for header, per_second in (("Retry-After-Ms", 1000), ("Retry-After", 1)):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text := reply.headers.get(header, "")):
            return float(text) / per_second
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(reply.headers.get("Retry-After", "")).timestamp() - time.time(), 0)
    return None
