"""Masking free-form JSON, where a date may be a number, and only its key says what a value is."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, cast

from ...schema.errors import InvalidInput


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LONGEST_LABEL = 100
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_YEAR_WORDS = _set("date fy period quarter vintage year years yr")
_TIME_WORDS = _set("asof at created date dates datetime epoch t time times timestamp timestamps ts updated")
_IDENTIFIER_WORDS = _set("accession accn cik cusip figi isin lei permno sedol")
_QUANTITY_WORDS = _set("amount cap cash income notional pnl price qty quantity revenue shares size volume")
# Under these keys, LOW is not Lowe's, and 3M is three months.
_GRADE_WORDS = _set(
    """action confidence conviction direction grade horizon impact importance indicator level liquidity
    mode priority rating regime risk scope sentiment severity side signal size speed status strength tenor
    type urgency vol volatility when window"""
)
_COMPACT_DATES = range(19_000_000, 21_000_000)
_EPOCH_SCALES = (1, 10**3, 10**6, 10**9)
_ORDERINGS = ("$gt", "$gte", "$lt", "$lte")
_OPERATORS = (*_ORDERINGS, "$eq", "$ne", "$in")

# Takes a string, and whether it is a label rather than prose.
Convert = Callable[[str, bool], str]


def masked(value: Any, convert: Convert) -> Any:
    """With every key and string converted. A number that is a date is converted as that date's text."""

    def leaf(value: str | float, key: str) -> Any:
        words = _words(key)
        if not _IDENTIFIER_WORDS.isdisjoint(words):
            return "[identifier]"
        if isinstance(value, str):
            is_one_word = len(value) <= _LONGEST_LABEL and " " not in value
            return convert(value, is_one_word and _GRADE_WORDS.isdisjoint(words[-1:]))
        return convert(written, False) if (written := _as_date(value, words)) else value

    return _rebuilt(value, "", lambda name: convert(name, True), leaf)


def with_strings(value: Any, convert: Callable[[str], str]) -> Any:
    """With every key and string converted, and all else as it was."""
    return _rebuilt(value, "", convert, lambda leaf, _: convert(leaf) if isinstance(leaf, str) else leaf)


def refuse_probing(wanted: Any, key: str = "") -> None:
    """A filter compares real values, so a range could find a masked one out a little at a time."""
    if not isinstance(wanted, dict):
        return
    words = _words(key)
    for name, operand in cast(dict[str, Any], wanted).items():
        if name in _ORDERINGS and not (isinstance(operand, int | float) and _is_plain(operand, words)):
            raise InvalidInput("In a blind run, payload takes no range over texts or dates.", field="payload")
        refuse_probing(operand, key if name in _OPERATORS else name)


def _rebuilt(
    value: Any, key: str, rename: Callable[[str], str], leaf: Callable[[str | float, str], Any]
) -> Any:
    if isinstance(value, list):
        return [_rebuilt(item, key, rename, leaf) for item in cast(list[Any], value)]
    if not isinstance(value, dict):
        return value if value is None or isinstance(value, bool) else leaf(value, key)
    members: dict[str, Any] = {}
    for number, (name, member) in enumerate(cast(dict[str, Any], value).items(), 1):
        shown, member_key = (name, key) if name in _OPERATORS else (rename(name), name)
        while shown in members:  # Two keys may be masked alike, and neither value may be lost.
            shown += f" #{number}"
        members[shown] = _rebuilt(member, member_key, rename, leaf)
    return members


def _words(key: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(key)]


def _is_plain(bound: float, words: list[str]) -> bool:
    """Whether a range that ends here can tell nothing about a masked number."""
    if not _IDENTIFIER_WORDS.isdisjoint(words):
        return False
    if not _QUANTITY_WORDS.isdisjoint(words[-1:]):
        return True
    is_compact_date = _COMPACT_DATES.start <= bound < _COMPACT_DATES.stop
    return not is_compact_date and _YEAR_WORDS.isdisjoint(words) and _TIME_WORDS.isdisjoint(words)


def _as_date(number: float, words: list[str]) -> str | None:
    if number < 1900 or not _QUANTITY_WORDS.isdisjoint(words[-1:]):
        return None
    if number < 2100:
        return str(int(number)) if number == int(number) and not _YEAR_WORDS.isdisjoint(words) else None
    if number == int(number) and int(number) in _COMPACT_DATES:
        with suppress(ValueError):
            return date.fromisoformat(str(int(number))).isoformat()
    if _TIME_WORDS.isdisjoint(words):
        return None
    seconds = next((number // scale for scale in _EPOCH_SCALES if 10**8 < number // scale < 4 * 10**9), None)
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")
