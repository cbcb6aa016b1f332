"""Converts a cell to a text, a list, a fraction or JSON."""

import json
import math
import re
from datetime import date, time
from decimal import Decimal
from typing import Any, cast

from ..rows import BadRow, tidy

_NO_VALUE = {"", "n/a", "#n/a", "nan", "nat", "null", "none", "-"}


def is_missing(value: object) -> bool:
    return str(value).strip().lower() in _NO_VALUE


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
        raise BadRow("It holds a list or an object where a text belongs. Name a dotted path into it.")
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
