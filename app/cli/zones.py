"""The type of a `--timezone` option."""

from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def _zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("must be a time zone's name, such as America/New_York.") from None


ZONE: Any = _zone
