"""The type of a `--timezone` option."""

from typing import Any
from zoneinfo import ZoneInfo

from ...store.environment import parse_zone


def _zone(text: str) -> ZoneInfo:
    try:
        return parse_zone(text)
    except ValueError as wanted:
        raise ValueError(f"must be {wanted}.") from None


ZONE: Any = _zone
