"""Adding versions to the security master. A version that changes nothing is left out."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from ...schema.errors import InvalidInput
from ...schema.instruments import VERSIONS_PER_INSTRUMENT, NewInstrument
from .. import times
from ..engine.draft import Draft
from ..format.events import InstrumentRecorded, Listing
from ..format.names import INSTRUMENT_SHELF
from ..pacing import paced
from ..projection.master import Master

_CIK = re.compile(r"(?:CIK[ :]?)?0*([1-9]\d{0,9})", re.ASCII | re.IGNORECASE)

# For one instrument: what was posted for each `known_at`, in order. Share classes may come together.
_Posted = dict[int, list[Listing]]


class NewVersion(NamedTuple):
    instrument_id: str
    known_at: int | None
    listing: Listing


def checked(request: NewInstrument, zone: ZoneInfo) -> NewVersion:
    valid_from = times.parse_optional(request.valid_from, "valid_from", zone)
    valid_to = times.parse_optional(request.valid_to, "valid_to", zone)
    if valid_from is not None and valid_to is not None and valid_to <= valid_from:
        raise InvalidInput("valid_to must be after valid_from.", field="valid_to")
    cik = None if request.cik is None else _CIK.fullmatch(str(request.cik).strip())
    if request.cik is not None and cik is None:
        raise InvalidInput("cik must be a number of up to ten digits, such as 320193.", field="cik")
    listing = Listing(
        symbol=request.symbol.strip(),
        names=tuple(dict.fromkeys(" ".join(name.split()) for name in request.names or ())),
        valid_from=valid_from,
        valid_to=valid_to,
        cik=cik[1].zfill(10) if cik else None,
        isin=request.isin and request.isin.strip().upper(),
        figi=request.figi and request.figi.strip().upper(),
        cusip=request.cusip and request.cusip.strip().upper(),
        company_id=request.company_id and request.company_id.strip(),
        sector=request.sector and request.sector.strip(),
        exchange=request.exchange and request.exchange.strip(),
        correction=request.correction,
    )
    known_at = times.parse_optional(request.known_at, "known_at", zone, late=True)
    return NewVersion(request.instrument_id.strip(), known_at, listing)


async def master_for(draft: Draft) -> Master:
    tenant = draft.scope.tenant
    if not tenant.main.loaded(INSTRUMENT_SHELF):
        draft.load_outside_committer(INSTRUMENT_SHELF, partial(Master.of, tenant))
    return await Master.of(tenant)


async def record(draft: Draft, versions: Sequence[NewVersion], *, dry_run: bool = False) -> int:
    """Returns how many were new."""
    master, now = await master_for(draft), draft.now
    posted: dict[str, _Posted] = {}
    async for instrument_id, known_at, listing in paced(versions):
        posted.setdefault(instrument_id, {}).setdefault(now if known_at is None else known_at, []).append(
            listing
        )
    held = await _held(draft, master, posted)
    added = 0
    async for instrument_id, new in paced(posted.items()):
        count = sum(map(len, held[instrument_id].values()))
        async for known_at in paced(sorted(new)):
            for listing in _changes(held[instrument_id], known_at, new[known_at]):
                if (count := count + 1) > VERSIONS_PER_INSTRUMENT:
                    raise InvalidInput(
                        f"The instrument {instrument_id} would have more than {VERSIONS_PER_INSTRUMENT}"
                        " versions. Check that each security has an instrument_id of its own.",
                        field="instrument_id",
                    )
                held[instrument_id].setdefault(known_at, []).append(listing)
                added += 1
                if not dry_run:
                    data = InstrumentRecorded()
                    draft.append(data, instrument_id, INSTRUMENT_SHELF, known_at=known_at, content=listing)
    return added


async def _held(draft: Draft, master: Master, posted: dict[str, _Posted]) -> dict[str, _Posted]:
    """What is already posted for these instruments, even by earlier requests in this commit."""
    held: dict[str, _Posted] = {}
    async for instrument_id in paced(posted):
        held[instrument_id] = {}
        for version in master.versions.get(instrument_id, ()):
            if version.seq <= draft.scope.top.cut:
                held[instrument_id].setdefault(version.known_at, []).append(version.listing)
    for event in draft.batch.records:
        if event.header.shelf == INSTRUMENT_SHELF and event.header.subject in held:
            listing = msgspec.json.decode(event.content or "", type=Listing)
            held[event.header.subject].setdefault(event.header.known_at, []).append(listing)
    return held


def _changes(held: _Posted, known_at: int, listings: list[Listing]) -> list[Listing]:
    """If one of several that come together has changed, all are kept, or the others would look renamed."""
    latest = max((time for time in held if time <= known_at), default=None)
    before = set[Listing]() if latest is None else set(held[latest])
    distinct = list(dict.fromkeys(listings))
    missing = [listing for listing in distinct if listing not in before]
    return distinct if missing and latest != known_at else missing
