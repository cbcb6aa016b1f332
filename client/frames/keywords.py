"""The keyword arguments of `store_frame`: as the importer's options, and in its messages."""

import re
from collections.abc import Collection, Mapping
from datetime import date, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ...schema.errors import InvalidInput
from ..importing.mapping import CONSTANT, FIELDS
from ..importing.options import Options
from ..importing.values.dates import ORDERS
from ..importing.values.numbers import DECIMAL_MARKS
from ..wire import stated, to_json
from .arguments import FrameOptions
from .table import FrameTable

_CHOICES = {"date_order": ORDERS, "decimal": DECIMAL_MARKS}
_LABEL_TYPES: tuple[type, ...] = (int, tuple)
_CONSTANT_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("keywords", "symbols", "derived_from"), (list, tuple, set)),
    "payload": (Mapping,),
    "confidence": (int, float),
    "review": (bool,),
}
_OPTION = re.compile(r"(?<![\w'-])--(?P<name>[a-z]+(?:-[a-z]+)*)(?: (?P<next>[^\s,]*[^\s,.]))?")


def import_options(table: FrameTable, keywords: Mapping[str, Any]) -> Options:
    if unknown := keywords.keys() - FrameOptions.__annotations__:
        raise TypeError(f"store_frame() got an unexpected keyword argument {min(unknown)!r}")
    given = stated(keywords)
    for name, choices in _CHOICES.items():
        if name in given and given[name] not in choices:
            raise InvalidInput(f"{name} must be one of {', '.join(choices)}.", field=name)
    ignored: Any = given.get("ignore", ())
    if isinstance(ignored, str | int) or table.name_of(ignored):
        ignored = [ignored]
    return Options(
        {name: _source(table, name, given[name]) for name in FIELDS if name in given},
        ignore=[table.name_of(label) or str(label) for label in ignored],
        timezone=_zone(given["timezone"]) if "timezone" in given else None,
        date_order=given.get("date_order"),
        decimal=given.get("decimal"),
        series=given.get("series"),
    )


def _source(table: FrameTable, field: str, value: Any) -> str:
    if isinstance(value, str) and field in ("kind", "visibility"):
        return value  # It may be one of the field's own words.
    if name := table.name_of(value):
        return name
    if isinstance(value, str):
        return value
    if isinstance(value, date):
        return CONSTANT + value.isoformat()
    if isinstance(value, _CONSTANT_TYPES.get(field, ())):
        return CONSTANT + to_json(value).decode()
    if isinstance(value, _LABEL_TYPES):
        return repr(value)  # The importer says that there is no such column, and lists those that there are.
    raise InvalidInput(
        f"{field} takes the name of a column, not a {type(value).__name__}. Add those values to the frame.",
        field=field,
    )


def _zone(zone: str | tzinfo) -> tzinfo:
    # A zone of pytz gives the offset of the 1880s unless pytz itself applies it.
    name = zone if isinstance(zone, str) else getattr(zone, "zone", None)
    try:
        return zone if isinstance(zone, tzinfo) and not name else ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput(
            f"{zone!r} is not a time zone, such as America/New_York.", field="timezone"
        ) from None


def reworded(message: str, columns: Collection[str]) -> str:
    """One of the importer's messages, with `known_at="filed"` in place of `--known-at filed`."""

    def as_keyword(option: re.Match[str]) -> str:
        name, word = option["name"].replace("-", "_"), option["next"] or ""
        if name not in FrameOptions.__annotations__:
            return option[0]
        names_a_column = name in FIELDS and (word in columns or word.partition(".")[0] in columns)
        if names_a_column or word in _CHOICES.get(name, ()) or (name == "series" and word.isupper()):
            return f'`{name}="{word}"`'
        return f"`{name}=` {word}".rstrip()

    return re.sub(
        r"^The file\b|\bthis file\b", lambda found: found[0][:-4] + "frame", _OPTION.sub(as_keyword, message)
    )
