"""Reading JSON, and checking the parts of it that no schema describes."""

import json
import math
from typing import Any, cast

import msgspec

from ..schema import limits
from ..schema.errors import InvalidInput, MalformedRequest

_TOO_DEEP = f"must not nest more than {limits.NESTING_DEPTH} levels deep"
_NOT_UNICODE = "must be valid Unicode, but holds half of a surrogate pair"
_NOT_FINITE = "must hold only finite numbers, not NaN or Infinity"


def invalid(field: str, complaint: str) -> InvalidInput:
    return InvalidInput(f"{field or 'The request'} {complaint}.", field=field or None)


def parse(text: bytes | str) -> Any:
    """Raises `MalformedRequest`. NaN and lone surrogates pass, to be refused by the name of their field."""
    try:
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, UnicodeError):
            return json.loads(text)
    except RecursionError:
        raise invalid("", _TOO_DEEP) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise MalformedRequest(f"The request is not valid JSON: the fault is at {place}.") from None
    except ValueError:
        raise MalformedRequest("The request must be JSON in UTF-8, with numbers of a usual size.") from None


def as_object(value: object) -> dict[str, Any] | None:
    return cast("dict[str, Any]", value) if isinstance(value, dict) else None


def as_list(value: object) -> list[Any] | None:
    return cast("list[Any]", value) if isinstance(value, list) else None


def unwrapped(value: object, opening: str) -> Any:
    """The list or object in a string that starts with `opening` and is JSON; any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(opening):
        try:
            return parse(value)
        except (MalformedRequest, InvalidInput):
            pass
    return value


def check_text(text: str, field: str) -> None:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise invalid(field, _NOT_UNICODE) from None


def check_free_json(value: object, field: str) -> None:
    """Refuse a value that could not be stored and returned exactly."""
    try:
        size = len(msgspec.json.encode(value))
    except UnicodeEncodeError:
        raise invalid(field, _NOT_UNICODE) from None
    except RecursionError:
        raise invalid(field, _TOO_DEEP) from None
    if size > limits.PAYLOAD_BYTES:
        raise invalid(field, f"must be at most {limits.PAYLOAD_BYTES:,} bytes as JSON, not {size:,}")

    level: list[Any] = [value]
    for depth in range(limits.NESTING_DEPTH + 1):
        below: list[Any] = []
        for item in level:
            if isinstance(item, float):
                if not math.isfinite(item):
                    raise invalid(field, _NOT_FINITE)
            elif isinstance(item, dict | list):
                if depth == limits.NESTING_DEPTH:
                    raise invalid(field, _TOO_DEEP)
                container = cast("Any", item)
                below.extend(container.values() if isinstance(item, dict) else container)
        if not below:
            return
        level = below
