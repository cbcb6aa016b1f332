"""Converts a cell to a number, a text, a list or JSON."""

import json
import math
import re
import unicodedata
from datetime import date, time
from decimal import Decimal
from typing import Any, cast

from ..rows import BadRow, tidy

_EXPONENT = r"(?:[eE][+-]\d{1,2})?"  # Needs its sign: 38259E108 is a CUSIP, not a number.
_WHOLE = (
    r"[+-]?(?:0|[1-9]\d{0,17}|[1-9]\d{0,2}(?:[%s '\u2019]\d{3}){1,5})"  # No leading zeros: 007 is a code.
)
_WITH_POINT = re.compile(_WHOLE % "," + r"(?:\.\d+(?:[eE]\d\d?$)?)?" + _EXPONENT, re.ASCII)
_WITH_COMMA = re.compile(_WHOLE % "." + r"(?:,\d+)?" + _EXPONENT, re.ASCII)


class NumberColumn:
    """Observes every cell of a column, to learn whether it writes 1,234.5 or 1.234,5."""

    def __init__(self) -> None:
        self._decimal_marks: set[str] = set()

    def observe(self, text: str) -> None:
        text = _plain_digits(text)
        point, comma = _WITH_POINT.fullmatch(text), _WITH_COMMA.fullmatch(text)
        if bool(point) != bool(comma):
            self._decimal_marks.add("." if point else ",")

    def value(self, text: str) -> int | float | str:
        """A number if the text can be read as only one number. Otherwise the text, unchanged."""
        digits = _plain_digits(text)
        if self._decimal_marks == {","}:
            return _number(digits, ",") if _WITH_COMMA.fullmatch(digits) else text
        is_ambiguous = "," in digits and self._decimal_marks != {"."} and _WITH_COMMA.fullmatch(digits)
        return _number(digits, ".") if _WITH_POINT.fullmatch(digits) and not is_ambiguous else text


def _plain_digits(text: str) -> str:
    text = text.strip()
    if text.isascii() or any(unicodedata.category(character) == "No" for character in text):
        return text  # a superscript is a power or a footnote, not one more digit
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")


def _number(text: str, mark: str) -> int | float:
    digits = re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", ".")
    return int(digits) if digits.lstrip("+-").isdigit() else whole_if_possible(float(digits))


def whole_if_possible(number: float) -> int | float:
    """A spreadsheet saves 12.0 as 12, so a table must give the same for both."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def as_json(value: object) -> Any:
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, dict):
        return {str(name): as_json(item) for name, item in cast("dict[object, object]", value).items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in cast("list[object]", value)]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value if value is None or isinstance(value, str | int) else str(value)


def as_text(value: object) -> str:
    value = as_json(value)
    if isinstance(value, dict | list):
        raise BadRow("It holds a list or an object where a text belongs.")
    return str(whole_if_possible(value) if isinstance(value, float) else value)


def as_list(value: object) -> list[str]:
    """From a list, from its JSON or Python spelling, or from items between commas, semicolons or bars."""
    if isinstance(value, list):
        return [as_text(item) for item in cast("list[object]", value) if item is not None]
    text = tidy(as_text(value))
    if text.startswith("[") and text.endswith("]"):
        try:
            return as_list(json.loads(text))
        except ValueError:
            text = re.sub(r"['\"]", "", text[1:-1])
    return [item.strip() for item in re.split(r"[,;|\n]", text) if item.strip()]


def as_fraction(value: object) -> float:
    text = as_text(value).strip().replace(",", ".")
    try:
        fraction = float(Decimal(text[:-1]) / 100) if text.endswith("%") else float(text)
    except (ValueError, ArithmeticError):
        fraction = math.nan
    if not 0 <= fraction <= 1:
        raise BadRow(f"{text[:40]!r} is not a number from 0 to 1, or a percentage such as 80%.")
    return fraction
