"""The compact tools that read. A function's docstring is the tool's description."""

from typing import get_args

from ....schema.errors import InvalidInput, NotFound
from ....schema.fields import Validity
from ...wire.errors import invalid
from . import dossiers, lines, operations, readings
from .arguments import ReadArguments, RecallArguments
from .calls import Calls, single_ref
from .structs import Company, Reading, Recalled

_USUAL_LIMIT = 5
_DOSSIER_TOKENS = 1_000


async def recall(given: RecallArguments, calls: Calls) -> str:
    """Search the desk's memory by words and meaning. Each line, best first, is: [ref] day text {notes}."""
    query, is_filtered = given.query.strip(), given.about or given.kind or given.known_after
    if not (query or is_filtered):
        raise invalid("query", "must not be blank, unless about, kind or known_after says what to list")
    recalled: Recalled = await calls.read(
        operations.recall,
        query=query,
        limit=given.limit or _USUAL_LIMIT,
        max_tokens=given.max_tokens or None,
        about=given.about,
        kind=given.kind,
        known_after=given.known_after,
        as_of=given.as_of,
        validity=list(get_args(Validity)) if given.include_outdated else None,
        relevant_only=True,
    )
    if not recalled.found:
        if not is_filtered:
            return "Nothing relevant in memory."
        hint = " An empty query lists the newest that do." if query else ""
        return f"Nothing relevant in memory passes these filters.{hint}"
    if not recalled.memories:
        return "Raise max_tokens: no memory fits."
    room = given.max_tokens * lines.CHARACTERS_PER_TOKEN or None
    return "\n".join(await lines.render(recalled.memories, calls.day, query=given.query, room=room))


async def read(given: ReadArguments, calls: Calls) -> str:
    """Read more: a memory whole with its sources, a page of its document, or a company's dossier."""
    text = await _read_unbounded(given, calls)
    return readings.within(text, given.max_tokens * lines.CHARACTERS_PER_TOKEN) if given.max_tokens else text


async def _read_unbounded(given: ReadArguments, calls: Calls) -> str:
    if given.company and not given.ref:
        return await _read_company(given.company, given, calls)
    if given.ref is None:
        raise InvalidInput("Give a ref from recall, or a company.", field="ref")
    reading: Reading = await calls.read(
        operations.read_memory, ref=single_ref(given.ref), page=given.page or None, as_of=given.as_of
    )
    return await readings.reading_text(reading, given.page, calls.day)


async def _read_company(name: str, given: ReadArguments, calls: Calls) -> str:
    max_tokens = given.max_tokens or _DOSSIER_TOKENS
    try:
        company: Company = await calls.read(
            operations.read_company, instrument_id=name, max_tokens=max_tokens, as_of=given.as_of
        )
    except NotFound as error:
        if error.field != "instrument_id":
            raise
        raise NotFound("That company has no dossier. Name it in a query to recall instead.") from error
    return await dossiers.dossier_text(company, max_tokens, calls.day)
