"""One call's request, and the decision after each attempt to send it. No I/O happens here."""

import random
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Generic, TypeVar
from uuid import uuid4

import httpx

from .calls import Call
from .errors import Unreachable, error_of, origin
from .wire import from_reply, header_safe, stated, to_json, to_query

T = TypeVar("T")

PASSING_STATUSES = (429, 502, 503, 504)
FIRST_PAUSE_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 8.0
LONGEST_RETRY_AFTER_SECONDS = 60.0


class Exchange(Generic[T]):
    def __init__(
        self, call: Call[T], http: httpx.Client | httpx.AsyncClient, url: str, key: str | None, retries: int
    ) -> None:
        self._call = call
        self._retries = retries
        self._failures = 0
        fields = stated(call.fields)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        given = fields.pop("idempotency_key", None)
        if call.method != "GET":
            headers["Idempotency-Key"] = (
                uuid4().hex if given is None else header_safe(given, "idempotency_key")
            )
        content = call.content
        if content is None and call.method not in ("GET", "HEAD", "DELETE"):
            content, fields = to_json(fields), {}
            headers["Content-Type"] = "application/json"
        self.request = http.build_request(
            call.method,
            url + call.path,
            params=to_query(fields) or None,
            content=content,
            headers={**headers, **call.headers},
        )

    def pause_after(self, failure: httpx.Response | httpx.RequestError) -> float:
        """Seconds to wait before the next attempt. Raises the call's error if there is to be none."""
        self._failures += 1
        backoff = min(FIRST_PAUSE_SECONDS * 2 ** min(self._failures - 1, 16), LONGEST_BACKOFF_SECONDS)
        pause = random.uniform(backoff / 2, backoff)
        if isinstance(failure, httpx.RequestError):
            if self._failures > self._retries:
                raise self._unreachable(failure) from failure
            return pause
        asked = _retry_after(failure)
        passing = failure.status_code in PASSING_STATUSES and asked <= LONGEST_RETRY_AFTER_SECONDS
        if not passing or self._failures > self._retries:
            raise error_of(failure)
        return asked + pause

    def result(self, response: httpx.Response) -> T:
        value = from_reply(response, self._call.reply)
        for step in self._call.steps:
            value = step(value)
        return value

    def _unreachable(self, failure: httpx.RequestError) -> Unreachable:
        key = self.request.headers.get("Idempotency-Key")
        return Unreachable(
            f"No reply from {origin(self.request.url)} ({str(failure) or type(failure).__name__}). "
            "Check that the server is running, and MEMORY_URL.",
            context={"idempotency_key": key} if key else None,
        )


def _retry_after(response: httpx.Response) -> float:
    text = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return float(text)
    try:
        return max((parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds(), 0.0)
    except (TypeError, ValueError):
        return 0.0
