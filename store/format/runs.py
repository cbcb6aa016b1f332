"""The content of a `RunCreated` event. Runs from format 1 have none."""

from typing import Any

from msgspec import Struct

from ...schema.filters import Filters


class RunSettings(Struct, frozen=True, omit_defaults=True, kw_only=True):
    experiment: str | None = None
    params: Any = None
    hide: tuple[Filters, ...] = ()  # What any of them matches is hidden. One with no filter hides all.
    no_lessons: bool = False  # The lessons on outcomes are hidden too.
    blind_key: str | None = None  # A blind run's aliases are derived from this secret.
    day_zero: int | None = None  # The time from which a blind run's days are counted.
