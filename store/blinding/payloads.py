"""Masking free-form JSON, where a date or a company may also be a number."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, cast

from ...schema.errors import InvalidInput

_LONGEST_LABEL = 100
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TIME_WORDS = frozenset(
    {"at", "date", "datetime", "day", "epoch", "fy", "period", "t", "time", "timestamp", "ts", "year"}
)
_IDENTIFIER_WORDS = frozenset({"accession", "accn", "cik", "cusip", "figi", "isin", "lei", "permno", "sedol"})
_EPOCH_SCALES = (1, 10**3, 10**6, 10**9)
_ORDERINGS = ("$gt", "$gte", "$lt", "$lte")

# Takes a string, and whether it is a label rather than prose.
Convert = Callable[[str, bool], str]


def converted(value: Any, convert: Convert, key: str = "") -> Any:
    """With every key and string converted. A number that is a date is converted as that date's text."""
    if isinstance(value, dict):
        members = cast(dict[str, Any], value).items()
        return {
            name if name.startswith("$") and name.islower() else convert(name, True): converted(
                member, convert, key if name.startswith("$") else name
            )
            for name, member in members
        }
    if isinstance(value, list):
        return [converted(item, convert, key) for item in cast(list[Any], value)]
    if value is None or isinstance(value, bool):
        return value
    if not _IDENTIFIER_WORDS.isdisjoint(_words(key)):
        return "[identifier]"
    if isinstance(value, str):
        return convert(value, len(value) <= _LONGEST_LABEL and " " not in value)
    return convert(written, False) if (written := _as_date(value, key)) else value


def refuse_probing(wanted: Any, key: str = "") -> None:
    """A filter compares real values, so a range could find a masked one out a little at a time."""
    if not isinstance(wanted, dict):
        return
    for name, operand in cast(dict[str, Any], wanted).items():
        is_masked_key = not (_TIME_WORDS | _IDENTIFIER_WORDS).isdisjoint(_words(key))
        if name in _ORDERINGS and (
            is_masked_key or not isinstance(operand, int | float) or 19_000_000 < operand < 21_000_000
        ):
            raise InvalidInput("In a blind run, payload takes no range over texts or dates.", field="payload")
        refuse_probing(operand, key if name.startswith("$") else name)


def _words(key: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(key)]


def _as_date(number: float, key: str) -> str | None:
    if 19_000_000 < number < 21_000_000 and number == int(number):
        with suppress(ValueError):
            return datetime.strptime(f"{int(number)}Z", "%Y%m%d%z").date().isoformat()
    if number < 1900 or _TIME_WORDS.isdisjoint(_words(key)):
        return None
    if number < 2100:
        return str(int(number))
    seconds = next((number // scale for scale in _EPOCH_SCALES if 10**8 < number // scale < 4 * 10**9), None)
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")
