"""What a new run keeps from its keys: memories, or names and dates. A fork adds to its parent's."""

import secrets
from zoneinfo import ZoneInfo

from msgspec import structs

from ...schema.errors import InvalidInput, errors_within
from ...schema.filters import Filters
from ...schema.runs import CreateRun
from .. import times
from ..engine.draft import Draft
from ..format.events import encode
from ..format.runs import RunSettings
from ..recall.payload_filter import compile_filter
from ..trust.bulk_filters import require_constraint

_HIDE_BYTES = 128 * 1024  # A run's settings stay in memory.
_TIME_BOUNDS = ("known_after", "known_before", "valid_from_after", "valid_from_before")


def with_isolation(settings: RunSettings, draft: Draft, request: CreateRun) -> RunSettings:
    parent = draft.access.runs.get(request.fork_from or "")
    inherited = parent.settings if parent else RunSettings()
    hide = list(inherited.hide)
    for filters in _stated_filters(draft, request):
        hide += [] if filters in hide else [filters]
    if len(encode(hide)) > _HIDE_BYTES:
        raise InvalidInput(f"hide is larger than {_HIDE_BYTES:,} bytes of JSON.", field="hide")
    blind_key, day_zero = inherited.blind_key, inherited.day_zero
    if request.blind or request.blind_seed:
        if parent and (blind_key is None or request.blind_seed):
            raise InvalidInput("A fork is blind if its parent is, with the same aliases.", field="blind")
        if not parent:
            blind_key = draft.access.digest("blind", request.blind_seed or secrets.token_hex(16))
            day_zero = draft.time(request.clock, "clock")
    no_lessons = inherited.no_lessons or request.no_lessons
    return structs.replace(
        settings, hide=tuple(hide), no_lessons=no_lessons, blind_key=blind_key, day_zero=day_zero
    )


def check_filters(filters: Filters, zone: ZoneInfo) -> None:
    """Refuse now what a later read with these filters would refuse."""
    compile_filter(filters.payload)
    for name in _TIME_BOUNDS:
        times.parse_optional(getattr(filters, name), name, zone)


def _stated_filters(draft: Draft, request: CreateRun) -> list[Filters]:
    """A filter that would fail, or hide everything by accident, is refused now and not in mid-run."""
    for filters in request.hide or ():
        with errors_within("hide"):
            require_constraint(filters, served=False)
            check_filters(filters, draft.resources.timezone)
    lessons = [Filters(kind=["lesson"])] if request.no_lessons else []
    return [*(request.hide or ()), *lessons, *([Filters()] if request.no_memory else [])]
