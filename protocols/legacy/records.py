"""A structured record is kept whole as a payload. These make the text and labels that find it again."""

import math
from collections.abc import Iterator
from typing import Any

from ...schema import limits
from ..wire.json import TOO_DEEP, as_list, as_object, invalid
from ..wire.opening import Allowance, unwrapped
from ..wire.steps import Steps

_DESCRIPTION_CHARS = 4_000


def describe(heading: str, record: object) -> str:
    """The record's keys and values as words. The payload holds whatever is cut off."""
    text = f"{heading}:"
    for word in _words(record):
        if len(text) >= _DESCRIPTION_CHARS:
            break
        text += f" {word[:_DESCRIPTION_CHARS]}"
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


def legacy_allowance() -> Allowance:
    """These callers may put anything anywhere, so their requests are decoded whole."""
    return Allowance("A request in the original service's form", limits.LEGACY_VALUES, limits.BODY_BYTES)


def record_in(value: object, openings: str, allowance: Allowance | None = None) -> Steps[Any]:
    """The list or object in JSON text that starts with one of `openings`; any other value as it is."""
    for opening in openings:
        if (found := (yield from unwrapped(value, opening))) is not value:
            return (yield from (allowance or legacy_allowance()).admit(found))
    return value


def finite(value: Any, depth: int = 0) -> Steps[Any]:
    """Python's JSON has NaN and Infinity, as in a Sharpe ratio of no trades. They are kept as text.

    What holds neither is not copied.
    """
    if depth > limits.NESTING_DEPTH + 1:
        raise invalid("", TOO_DEEP)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    members = as_object(value)
    result = value
    for count, (key, member) in enumerate(members.items() if members else enumerate(as_list(value) or ())):
        if (kept := (yield from finite(member, depth + 1))) is not member:
            result = value.copy() if result is value else result
            result[key] = kept
        if count % 64 == 1:
            yield
    return result
