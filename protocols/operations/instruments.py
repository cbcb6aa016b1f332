"""The security master, and what is known of each company."""

from ...schema import instruments
from ...schema.memories import Memory
from ...schema.search import Context
from ...store.caller import Permission
from ...store.instruments.reader import InstrumentReader
from ...store.instruments.writer import InstrumentWriter
from ..operation import operation

_INSTRUMENT = "/v1/instruments/{instrument_id}"


@operation(post="/v1/instruments", needs=Permission.BACKDATE, for_agents=True, creates=True)
async def create_instrument(
    request: instruments.NewInstrument, writer: InstrumentWriter
) -> instruments.StoredInstrument:
    """Add an instrument to the security master. The same id again is a rename, delisting or correction."""
    return await writer.store_instrument(request)


@operation(post="/v1/instruments/batch", needs=Permission.BACKDATE, for_agents=True, creates=True)
async def create_instruments(
    request: instruments.StoreInstruments, writer: InstrumentWriter
) -> instruments.StoredInstruments:
    """Add many versions of instruments, all or none. Those that change nothing are left out."""
    return await writer.store_instruments(request)


@operation(get="/v1/instruments", needs=Permission.READ, for_agents=True)
async def list_instruments(
    request: instruments.ListInstruments, reader: InstrumentReader
) -> instruments.InstrumentPage:
    """List the instruments by id; or with `query`, find them by any name, symbol or identifier."""
    return await reader.instruments(request)


@operation(get=_INSTRUMENT, needs=Permission.READ, for_agents=True)
async def get_instrument(
    request: instruments.GetInstrument, reader: InstrumentReader
) -> instruments.InstrumentAtBasis:
    """Get one instrument, with its former names and its versions."""
    return await reader.instrument(request.instrument_id)


@operation(
    get=f"{_INSTRUMENT}/dossier", needs=Permission.READ, for_agents=True, raw_json=True, large_replies=True
)
async def get_dossier(request: instruments.GetDossier, reader: InstrumentReader) -> instruments.Dossier:
    """Get a company's facts, observations, documents, decisions and lessons, and who is named with it."""
    return await reader.dossier(request)


@operation(get=f"{_INSTRUMENT}/dossier/context", needs=Permission.READ, toolset="research", raw_json=True)
async def get_dossier_context(request: instruments.GetDossierContext, reader: InstrumentReader) -> Context:
    """Get what is known of one company as one text: its facts, news, past decisions and lessons."""
    return await reader.dossier_context(request)


@operation(post="/v1/memories/{memory_id}/instruments", needs=Permission.JUDGE, raw_json=True)
async def mend_link(request: instruments.MendLink, writer: InstrumentWriter) -> Memory:
    """Add an instrument to a memory and its copies, or remove one that was wrongly linked."""
    return await writer.mend_link(request)
