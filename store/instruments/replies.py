"""From an instrument's history to what a caller is shown of it."""

from typing import Any, TypeVar

from msgspec.structs import asdict

from ...schema.errors import NotFound
from ...schema.instruments import Instrument, InstrumentVersion
from ..format.events import Listing
from ..projection.instrument_history import InstrumentHistory
from ..projection.master import KnownMaster
from ..recall.naming import find_instrument
from ..times import optional_datetime, to_datetime

Shape = TypeVar("Shape", bound=Instrument)


def named(known: KnownMaster, wanted: str, time: int) -> InstrumentHistory:
    if (found := find_instrument(known, wanted, time, "instrument_id")) is None:
        raise NotFound("No such instrument. Give its id, a symbol or a name.", field="instrument_id")
    return found


def describe(
    known: KnownMaster, history: InstrumentHistory, time: int, shape: type[Shape], **more: Any
) -> Shape:
    period = history.at(time)
    listing, ends = period.listing, history.delisted_at(period)
    is_upcoming = listing.valid_from is not None and listing.valid_from > time
    return shape(
        instrument_id=history.instrument_id,
        status="delisted" if ends is not None and ends <= time else "upcoming" if is_upcoming else "listed",
        former_symbols=[symbol for symbol in history.symbols if symbol != listing.symbol],
        former_names=[name for name in history.names if name not in listing.names],
        share_classes=[
            each.instrument_id
            for each in known.share_classes(history.company)
            if each.instrument_id != history.instrument_id
        ],
        **_fields(listing, period.known_at) | {"valid_to": optional_datetime(ends)},
        **more,
    )


def versions_of(history: InstrumentHistory) -> list[InstrumentVersion]:
    standing = {period.seq for period in history.periods}
    return [
        InstrumentVersion(
            correction=version.listing.correction,
            corrected=version.seq not in standing,
            recorded_at=to_datetime(version.recorded_at),
            seq=version.seq,
            **_fields(version.listing, version.known_at),
        )
        for version in history.versions
    ]


def _fields(listing: Listing, known_at: int) -> dict[str, Any]:
    stated: dict[str, Any] = asdict(listing)
    del stated["correction"]
    return stated | {
        "names": list(listing.names),
        "valid_from": optional_datetime(listing.valid_from),
        "valid_to": optional_datetime(listing.valid_to),
        "known_at": to_datetime(known_at),
    }
