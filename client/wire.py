"""Python values as paths, query strings and JSON, and replies as structs."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import PurePath
from typing import Any, cast
from urllib.parse import quote

import httpx
import msgspec

from ..schema.errors import InvalidInput
from .arguments import AtBasis
from .errors import UnexpectedReply, origin

_NOT_UNICODE = "The text is not valid Unicode. Check the encoding that it was read in."


def _plain(value: Any) -> Any:
    if isinstance(value, date):  # a subclass, such as pandas' Timestamp
        return value.isoformat()
    if hasattr(value, "tolist"):  # numpy's scalars and arrays
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(cast(Mapping[Any, Any], value))
    if isinstance(value, str | PurePath):
        return f"{value}"
    if isinstance(value, Iterable):
        return list(cast(Iterable[Any], value))
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def to_json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=_plain)
    except UnicodeEncodeError:
        raise InvalidInput(_NOT_UNICODE) from None


def to_utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise InvalidInput(_NOT_UNICODE) from None


def header_safe(value: str, field: str) -> str:
    if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
        raise InvalidInput(f"{field} must be printable ASCII.", field=field)
    return value


def stated(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that are not None. The server applies its defaults to the rest."""
    return {name: value for name, value in fields.items() if value is not None}


def frozen(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields as plain JSON values, so that a call can be resent: a generator reads only once."""
    return msgspec.json.decode(to_json(stated(fields)))


def to_query(fields: Mapping[str, Any]) -> dict[str, str]:
    """The fields as query parameters. Non-strings are sent as JSON, so an empty list stays an empty list."""
    values = frozen(fields)
    for name in AtBasis.__annotations__:
        if values.get(name) == "":
            # Never drop a blank value: without its `as_of`, a read of the past would return today's data.
            raise InvalidInput(f"{name} is blank. Give it a value, or leave it out.", field=name)
    return {
        name: value if isinstance(value, str) else to_json(value).decode() for name, value in values.items()
    }


def segment(identifier: str) -> str:
    """An id as one segment of a path."""
    if identifier in ("", ".", ".."):
        raise InvalidInput(f"{identifier!r} is not an id.")
    return quote(to_utf8(identifier), safe="")


def from_reply(response: httpx.Response, reply: Any) -> Any:
    if reply is httpx.Response:
        return response
    if reply is bytes:
        return response.content
    try:
        return msgspec.json.decode(response.content or b"null", type=reply)
    except ValueError as error:
        raise UnexpectedReply(
            f"The reply from {origin(response.url)} cannot be read ({error}). "
            "Check the URL, and that this client is as new as the server."
        ) from None
