"""Inside the store a time is an integer: microseconds since the epoch."""

import re
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from ..schema.errors import InvalidInput

NEVER = 2**62
DAY = 86_400_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_FORM = re.compile(
    r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d(:\d\d([.,]\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?", re.ASCII
)


def now() -> int:
    return time.time_ns() // 1000


def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def to_micros(instant: datetime) -> int:
    return (instant - _EPOCH) // _MICROSECOND


def optional_datetime(micros: int | None) -> datetime | None:
    return None if micros is None else to_datetime(micros)


def parse(text: str, field: str, zone: ZoneInfo, *, late: bool = False) -> int:
    """Read an RFC 3339 time or a bare date.

    A date, or a local time that occurs twice, means its first instant, or its last if `late`.
    """
    try:
        form = _FORM.fullmatch(text.upper())
        if form is None:
            raise ValueError
        instant = datetime.fromisoformat(form.group())
        if late and not form["time"]:
            instant = instant.replace(hour=23, minute=59, second=59, microsecond=999_999)
        readings = (
            [instant] if instant.tzinfo else [instant.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
        )
        return (max if late else min)(to_micros(reading.astimezone(UTC)) for reading in readings)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"{field} is not a time. Write it as 2024-03-01T14:30:00Z or 2024-03-01 (in a URL, + is %2B).",
            field=field,
        ) from None


def parse_optional(text: str | None, field: str, zone: ZoneInfo, *, late: bool = False) -> int | None:
    return None if text is None else parse(text, field, zone, late=late)


def show(micros: int) -> str:
    return to_datetime(micros).isoformat().replace("+00:00", "Z")
