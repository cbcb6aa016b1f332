"""A memory or a page as `read` shows it. Texts keep their line breaks, and each line starts with `>`."""

import re
from collections.abc import Sequence

from ....schema.memories import Memory
from ....schema.trust import HistoryEvent
from ....store.pacing import off_loop, paced
from . import lines
from .days import DayFormat
from .escaping import escaped_lines, in_quotes
from .structs import Reading, Shown

_PAGE = re.compile(r"(?s)\S(?:.{0,7999}(?!\S)|.{7999})")  # Ends between words, if it can.
_NAME_CHARS = 200
_REASON_CHARS = 1_000
_CUT_SHORT = " …\nRaise max_tokens for the rest."


async def reading_text(reading: Reading, page: int, day: DayFormat) -> str:
    if reading.is_page:
        blocks = [await _whole(shown, day) async for shown in paced(reading.memories)]
        if reading.has_more:
            blocks.append("The page goes on. Read its last ref for what follows.")
        return "\n".join(blocks) or "That page has no text that is served."
    (shown,) = reading.memories
    blocks = [await _whole(shown, day, page=page, details=_details(shown.memory, day))]
    blocks += (_reason(event, day) for event in reading.reasons)
    for section in reading.sections:
        blocks.append(f"{section.heading}:")
        if section.is_whole:
            blocks += [await _whole(passage, day) for passage in section.memories]
        else:
            blocks += await lines.render(section.memories, day, query=shown.memory.text[:1_000])
    return "\n".join(blocks)


def within(text: str, length: int) -> str:
    """Cut between words, so that no figure or ref is changed, and say so."""
    if len(text) <= length:
        return text
    start = text[: max(length - len(_CUT_SHORT), 0)]
    end = max(start.rfind(" "), start.rfind("\n"))
    return start[:end] + _CUT_SHORT if end > 0 else "Raise max_tokens."


async def _whole(shown: Shown, day: DayFormat, *, page: int = 1, details: Sequence[str] = ()) -> str:
    memory = shown.memory
    pages = await off_loop(_pages, memory.text, characters=len(memory.text))
    page = min(max(page, 1), len(pages))
    notes = [*lines.notes_on(memory, day, lesson_chars=_REASON_CHARS), *details]
    if len(pages) > 1:
        notes.append(f"page {page} of {len(pages)} of this text")
    quoted = pages[page - 1].replace("\n", "\n> ")
    return f"{lines.ref_and_day(shown, day)}{lines.braced(notes)}\n> {quoted}"


def _pages(text: str) -> list[str]:
    return _PAGE.findall("\n".join(escaped_lines(text))) or [""]


def _details(memory: Memory, day: DayFormat) -> list[str]:
    details = [] if memory.kind == "decision" else [memory.kind]
    details += [f"by {in_quotes(memory.agent_id, _NAME_CHARS)}", memory.visibility]
    labels = {
        "section": memory.document and memory.document.section,
        "summary": memory.summary,
        "symbols": ", ".join(memory.symbols),
        "fact_key": memory.fact_key,
        "source": memory.source,
    }
    details += (f"{name} {in_quotes(value, _NAME_CHARS)}" for name, value in labels.items() if value)
    if memory.confidence is not None:
        details.append(f"confidence {memory.confidence:.2g}")
    if memory.valid_to:
        details.append(f"holds until {day(memory.valid_to)}")
    return details


def _reason(event: HistoryEvent, day: DayFormat) -> str:
    change, actor = event.type.rpartition(".")[2].capitalize(), in_quotes(event.actor.agent_id, _NAME_CHARS)
    reason = in_quotes(event.reason or "", _REASON_CHARS)
    return f"{change} on {day(event.known_at)} by {actor}: {reason}"
