"""A company's dossier as `read` shows it: a line about the company, then its memories by section."""

from collections.abc import Iterable, Sequence

from ....schema.instruments import Instrument, NamedWith
from . import lines
from .days import DayFormat
from .escaping import in_quotes
from .structs import Company

_NAME_CHARS = 60
_NAMES = 5


def room_for_lines(
    max_tokens: int, instrument: Instrument, partners: Sequence[NamedWith], headings: Iterable[str]
) -> int:
    taken = len(_profile(instrument, partners)) + sum(len(f"\n{heading}:") for heading in headings)
    return max_tokens * lines.CHARACTERS_PER_TOKEN - taken


async def dossier_text(company: Company, max_tokens: int, day: DayFormat) -> str:
    instrument, sections = company.instrument, company.sections
    room = room_for_lines(max_tokens, instrument, company.named_with, (each.heading for each in sections))
    memories = [shown for section in sections for shown in section.memories]
    query = " ".join([instrument.symbol, *instrument.names[:1]])
    rendered = iter(await lines.render(memories, day, query=query, room=room))
    text = [_profile(instrument, company.named_with)]
    for section in sections:
        text += [f"{section.heading}:", *(next(rendered) for _ in section.memories)]
    return "\n".join(text if sections else [*text, "No memories to show."])


def _profile(instrument: Instrument, partners: Sequence[NamedWith]) -> str:
    def quoted(names: Iterable[str]) -> str:
        return ", ".join(in_quotes(name, _NAME_CHARS) for name in names)

    labelled = {
        "sector": [instrument.sector] if instrument.sector else [],
        "also known as": [*instrument.former_names, *instrument.former_symbols][-_NAMES:],
        "often named with": [partner.symbol for partner in partners[:_NAMES]],
    }
    notes: list[str] = [] if instrument.status == "listed" else [instrument.status]
    notes += (f"{label} {quoted(names)}" for label, names in labelled.items() if names)
    return quoted([instrument.symbol, *instrument.names[:1]]) + lines.braced(notes)
