"""Reading JSON, and refusing a field of it."""

import json
from typing import Any, cast

import msgspec

from ...schema import limits
from ...schema.errors import InvalidInput, MalformedRequest

TOO_DEEP = f"must not nest more than {limits.NESTING_DEPTH} levels deep"
NOT_UNICODE = "must be valid Unicode, but holds half of a surrogate pair"


def invalid(field: str, complaint: str) -> InvalidInput:
    return InvalidInput(f"{field or 'The request'} {complaint}.", field=field or None)


def parse(text: bytes | str) -> Any:
    """For a small text: `outline.read` takes any. Raises `MalformedRequest`.

    NaN and lone surrogates pass, to be refused by the name of their field.
    """
    try:
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, UnicodeError):
            return json.loads(text)
    except RecursionError:
        raise invalid("", TOO_DEEP) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise MalformedRequest(f"The request is not valid JSON: the fault is at {place}.") from None
    except ValueError:
        raise MalformedRequest("The request must be JSON in UTF-8, with numbers of a usual size.") from None


def as_object(value: object) -> dict[str, Any] | None:
    return cast("dict[str, Any]", value) if isinstance(value, dict) else None


def as_list(value: object) -> list[Any] | None:
    return cast("list[Any]", value) if isinstance(value, list) else None
