"""The security master, and what is known of each company."""

from collections.abc import Iterable
from typing import Literal, Required, TypedDict, Unpack

from ...schema.instruments import (
    Dossier,
    Instrument,
    InstrumentAtBasis,
    InstrumentPage,
    StoredInstrument,
    StoredInstruments,
)
from ...schema.memories import Memory
from ...schema.search import Context
from ..arguments import AtBasis, Dated, Idempotent, OneOrMany, Paging, When
from ..calls import Call, Pages, listing, operation, write
from ..wire import segment
from .memories import memory_path


class InstrumentDetails(TypedDict, total=False):
    known_at: When | None
    valid_from: When | None
    valid_to: When | None
    cik: str | int | None
    isin: str | None
    figi: str | None
    cusip: str | None
    company_id: str | None
    sector: str | None
    exchange: str | None
    correction: bool | None


class NewInstrument(InstrumentDetails, total=False):
    instrument_id: Required[str]
    symbol: Required[str]
    names: OneOrMany[str] | None


class StoringInstrument(InstrumentDetails, Idempotent, total=False):
    pass


class InstrumentListing(AtBasis, Paging, total=False):
    pass


def _path(instrument: str, view: str = "") -> str:
    return f"/v1/instruments/{segment(instrument)}{view}"


class InstrumentOperations:
    @write
    def store_instrument(
        self,
        instrument_id: str,
        symbol: str,
        names: OneOrMany[str] | None = None,
        **details: Unpack[StoringInstrument],
    ) -> Call[StoredInstrument]:
        """Add an instrument to the security master. The same id again is a new version of it."""
        fields = {"instrument_id": instrument_id, "symbol": symbol, "names": names, **details}
        return Call("POST", "/v1/instruments", StoredInstrument, fields)

    @operation
    def store_instruments(
        self, instruments: Iterable[NewInstrument], *, dry_run: bool = False, **options: Unpack[Idempotent]
    ) -> Call[StoredInstruments]:
        """Add up to 20,000 versions, all or none. Those that change nothing are left out."""
        given = [{name: value for name, value in each.items() if value is not None} for each in instruments]
        fields = {"instruments": given, "dry_run": dry_run, **options}
        return Call("POST", "/v1/instruments/batch", StoredInstruments, fields)

    @operation
    def get_instrument(self, instrument: str, **basis: Unpack[AtBasis]) -> Call[InstrumentAtBasis]:
        """Get an instrument by id, symbol or name. Raises `NotFound`, or `InvalidInput` if ambiguous."""
        return Call("GET", _path(instrument), InstrumentAtBasis, basis)

    @operation
    def list_instruments(
        self, query: str | None = None, **options: Unpack[InstrumentListing]
    ) -> Call[InstrumentPage]:
        """Get one page of instruments. `query` finds them by part of a name, symbol or identifier."""
        return Call("GET", "/v1/instruments", InstrumentPage, {"query": query, **options})

    @listing
    def iter_instruments(
        self, query: str | None = None, **options: Unpack[InstrumentListing]
    ) -> Pages[Instrument]:
        """Iterate over all the instruments. `limit` is the size of a page."""
        call = Call("GET", "/v1/instruments", InstrumentPage, {"query": query, **options})
        return Pages(call, lambda page: page.instruments)

    @operation
    def dossier(
        self, instrument: str, *, limit: int | None = None, **basis: Unpack[AtBasis]
    ) -> Call[Dossier]:
        """Get a company's facts, observations, documents, decisions and lessons, up to `limit` of each."""
        return Call("GET", _path(instrument, "/dossier"), Dossier, {"limit": limit, **basis})

    @operation
    def dossier_context(
        self,
        instrument: str,
        *,
        max_tokens: int | None = None,
        limit: int | None = None,
        **basis: Unpack[AtBasis],
    ) -> Call[Context]:
        """Get a company's dossier as one text for a prompt, within a token budget."""
        fields = {"max_tokens": max_tokens, "limit": limit, **basis}
        return Call("GET", _path(instrument, "/dossier/context"), Context, fields)

    @write
    def mend_link(
        self,
        memory_id: str,
        action: Literal["add", "remove"],
        instrument: str,
        *,
        reason: str,
        **options: Unpack[Dated],
    ) -> Call[Memory]:
        """As a reviewer or an admin, add an instrument to a memory and its copies, or remove one."""
        fields = {"action": action, "instrument_id": instrument, "reason": reason, **options}
        return Call("POST", memory_path(memory_id, "instruments"), Memory, fields)
