"""The security master, the dossier of a company, and mending a memory's links."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from . import fields, limits
from .basis import Basis, Read
from .documents import Document
from .memories import KnownAt, Memory

INSTRUMENTS_PER_BATCH = 20_000
NAMES_PER_VERSION = 32
VERSIONS_PER_INSTRUMENT = 500

_Words = Annotated[str, Meta(pattern=fields.NOT_BLANK, max_length=limits.LABEL_CHARS)]
_Code = Annotated[str, Meta(pattern=fields.NOT_BLANK, max_length=64)]
_Names = Annotated[
    list[_Words], Meta(max_length=NAMES_PER_VERSION, description="Its name, then any other that it goes by.")
]
_Cik = Annotated[_Code | int, Meta(description="The SEC's number for the company. Share classes have one.")]
_CompanyId = Annotated[_Words, Meta(description="Joins share classes that have no CIK.")]
_ValidFrom = Annotated[fields.Time, Meta(description="When this symbol and these names begin to hold.")]
_ValidTo = Annotated[fields.Time, Meta(description="When it is delisted.")]
_Correction = Annotated[bool, Meta(description="The version before was wrong, and must stop linking.")]
_Wanted = Annotated[fields.Label, Meta(description="An instrument's id, symbol, identifier or name.")]
_PerSection = Annotated[int, Meta(ge=1, le=100, description="How many in each section, at most.")]


class NewInstrument(fields.Request, kw_only=True):
    """One version of an instrument. Names, identifiers, sector and exchange carry over if left out."""

    instrument_id: Annotated[_Words, Meta(description="Yours to choose. It must outlast a rename.")]
    symbol: _Code
    names: _Names | None = None
    known_at: KnownAt | None = None
    valid_from: _ValidFrom | None = None
    valid_to: _ValidTo | None = None
    cik: _Cik | None = None
    isin: _Code | None = None
    figi: _Code | None = None
    cusip: _Code | None = None
    company_id: _CompanyId | None = None
    sector: _Words | None = None
    exchange: _Words | None = None
    correction: _Correction = False


class StoreInstruments(fields.Request, kw_only=True):
    instruments: Annotated[list[NewInstrument], Meta(min_length=1, max_length=INSTRUMENTS_PER_BATCH)]
    dry_run: Annotated[bool, Meta(description="Check and count, but store nothing.")] = False


class StoredInstruments(Struct):
    added: Annotated[int, Meta(description="How many versions were new.")]
    unchanged: int


class _Described(Struct, kw_only=True):
    symbol: str
    names: list[str]
    cik: str | None
    isin: str | None
    figi: str | None
    cusip: str | None
    company_id: str | None
    sector: str | None
    exchange: str | None
    valid_from: datetime | None
    valid_to: datetime | None
    known_at: datetime


class InstrumentVersion(_Described, kw_only=True):
    """A version as it was posted."""

    correction: bool
    corrected: Annotated[bool, Meta(description="A later version replaced it, so it no longer links.")]
    recorded_at: datetime
    seq: int


class Instrument(_Described, kw_only=True):
    """An instrument as it was known at one basis."""

    instrument_id: str
    status: Literal["upcoming", "listed", "delisted"]
    former_symbols: Annotated[list[str], Meta(description="The symbols of its other versions.")]
    former_names: Annotated[list[str], Meta(description="The names of its other versions.")]
    share_classes: Annotated[list[str], Meta(description="The ids of the company's other instruments.")]


class StoredInstrument(Instrument, kw_only=True):
    duplicate: Annotated[bool, Meta(description="True if it changed nothing, and nothing was written.")]


class InstrumentAtBasis(Instrument, kw_only=True):
    versions: Annotated[list[InstrumentVersion], Meta(description="In the order that they became known.")]
    basis: Basis


class GetInstrument(Read, kw_only=True):
    instrument_id: _Wanted


class ListInstruments(Read, kw_only=True):
    query: Annotated[fields.Label, Meta(description="Part of a name, symbol or identifier.")] | None = None
    limit: fields.Limit = 100
    cursor: fields.Cursor | None = None


class InstrumentPage(Struct):
    instruments: list[Instrument]
    total: Annotated[int, Meta(description="How many match, on all pages.")]
    next_cursor: str | None
    basis: Basis


class GetDossier(GetInstrument, kw_only=True):
    limit: _PerSection = 10


class GetDossierContext(GetInstrument, kw_only=True):
    max_tokens: Annotated[int, Meta(ge=1, le=limits.CONTEXT_TOKENS)] = 2_000
    limit: _PerSection = 20


class NamedWith(Struct):
    instrument_id: str
    symbol: str
    name: str | None
    memories: Annotated[int, Meta(description="How many of the latest memories are about both.")]


class Dossier(Struct, kw_only=True):
    """What one caller knows of a company at one basis. Each list of memories has the newest first."""

    instrument: Instrument
    facts: Annotated[list[Memory], Meta(description="The current version of each fact.")]
    observations: Annotated[list[Memory], Meta(description="Observations and notes.")]
    conclusions: list[Memory]
    documents: list[Document]
    decisions: Annotated[list[Memory], Meta(description="Each with its `outcomes`.")]
    lessons: list[Memory]
    named_with: Annotated[list[NamedWith], Meta(description="The companies most often named with it.")]
    totals: Annotated[dict[str, int], Meta(description="How many each section has in all.")]
    basis: Basis


class MendLink(fields.Request, kw_only=True):
    memory_id: fields.Id
    instrument_id: _Wanted
    action: Annotated[Literal["add", "remove"], Meta(description="`remove` takes all its share classes.")]
    reason: fields.Reason
    known_at: KnownAt | None = None
