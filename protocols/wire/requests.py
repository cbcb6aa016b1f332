"""Reading the parts of an HTTP request that are not JSON."""

from typing import Any
from urllib.parse import parse_qsl

from starlette.types import Message, Receive

from ...schema.errors import MalformedRequest


def replay_body(body: bytes, receive: Receive) -> Receive:
    """A `receive` for the next ASGI app, which repeats a body that has already been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def query_arguments(query_string: bytes) -> dict[str, Any]:
    """A blank value is kept: dropping `as_of=`, from a variable that was not set, would read today."""
    if not query_string:
        return {}
    try:
        pairs = parse_qsl(query_string.decode(), keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise MalformedRequest("The query string must be percent-encoded UTF-8.") from None
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        if value or name != "cursor":  # A paging loop may start with a blank cursor.
            values.setdefault(name, []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}
