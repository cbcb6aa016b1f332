"""Decoding the original clients' free-form records, and making the text by which a search finds them."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ...schema import limits
from ...store.pacing import off_loop
from ..wire.errors import TOO_DEEP, invalid
from ..wire.incremental import Incremental
from ..wire.json import DecodeBudget, as_list, as_object, value_sizes
from ..wire.scanner import PIECE_BYTES, parse_json_string

T = TypeVar("T")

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


def legacy_budget() -> DecodeBudget:
    """These callers may put anything anywhere, so their requests are decoded whole."""
    return DecodeBudget("A request in the original service's form", limits.LEGACY_VALUES, limits.BODY_BYTES)


def record_in(value: object, brackets: str, budget: DecodeBudget | None = None) -> Incremental[Any]:
    """The list or object in JSON text that starts with one of `brackets`; any other value as it is."""
    for bracket in brackets:
        if (found := (yield from parse_json_string(value, bracket))) is not value:
            return (yield from (budget or legacy_budget()).decode(found))
    return value


def non_finite_as_text(value: Any, depth: int = 0) -> Incremental[Any]:
    """Replace NaN and Infinity with strings. Python callers send them, as in a Sharpe ratio of no trades.

    A list or object that holds neither is not copied.
    """
    if depth > limits.NESTING_DEPTH + 1:
        raise invalid("", TOO_DEEP)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    members = as_object(value)
    result = value
    for count, (key, member) in enumerate(members.items() if members else enumerate(as_list(value) or ())):
        if (kept := (yield from non_finite_as_text(member, depth + 1))) is not member:
            result = value.copy() if result is value else result
            result[key] = kept
        if count % 64 == 1:
            yield
    return result


async def off_loop_if_large(value: object, work: Callable[..., T], *arguments: object) -> T:
    """Run `work`, which walks `value` and cannot pause, on a worker thread if the value is large."""
    weight = 0
    for values, size in value_sizes(value):
        weight += 8 * values + size
        if weight > PIECE_BYTES:
            return await off_loop(work, *arguments)
    return work(*arguments)
