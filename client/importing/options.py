"""What a user says about an import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo


@dataclass(frozen=True)
class Options:
    fields: Mapping[str, str] = field(default_factory=dict[str, str])
    ignore: Sequence[str] = ()
    timezone: tzinfo | None = None
    date_order: str | None = None
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_line: int | None = None
    decimal: str | None = None
    rows: str | None = None
    series: str | None = None
    name: str | None = None  # The file's, without its suffix. It may name a series.
