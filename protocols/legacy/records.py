"""A structured record is kept whole as a payload. These make the text and labels that find it again."""

import math
from collections.abc import Iterator
from typing import Any

from ...schema import limits
from ..documents import as_list, as_object, invalid

_DESCRIPTION_CHARS = 4_000


def describe(heading: str, record: object) -> str:
    """The record's keys and values as words. The payload holds whatever is cut off."""
    text = f"{heading}:"
    for word in _words(record):
        if len(text) >= _DESCRIPTION_CHARS:
            break
        text += f" {word}"
    return text[:_DESCRIPTION_CHARS].rstrip(",:")


def _words(value: object) -> Iterator[str]:
    if (members := as_object(value)) is not None:
        for name, member in members.items():
            if member not in (None, "", [], {}):
                yield name.replace("_", " ")
                yield from _words(member)
    elif (items := as_list(value)) is not None:
        for item in items:
            yield from _words(item)
    elif value is not None:
        yield f"{value},"


def finite(value: Any, depth: int = 0) -> Any:
    """Python's JSON has NaN and Infinity, as in a Sharpe ratio of no trades. They are kept as text."""
    if depth > limits.NESTING_DEPTH + 1:
        raise invalid("", f"must not nest more than {limits.NESTING_DEPTH} levels deep")
    if (members := as_object(value)) is not None:
        return {name: finite(member, depth + 1) for name, member in members.items()}
    if (items := as_list(value)) is not None:
        return [finite(item, depth + 1) for item in items]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
