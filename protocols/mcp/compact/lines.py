"""One line for each memory, `[ref] day text {notes}`, within a budget of characters.

An operation calls `count_fitting`, so that its receipt names just what is shown. `render` then drops nothing.
"""

import re
from collections.abc import Sequence
from datetime import timedelta

from ....schema.memories import Memory
from ....schema.outcomes import Outcome
from ....store.pacing import off_loop, paced
from ....store.search.excerpts import excerpt
from .days import DayFormat, calendar_day
from .escaping import LINE_BREAK, escaped_lines, in_quotes
from .structs import Shown

CHARACTERS_PER_TOKEN = 4

_USUAL_TEXT = 560  # Without a budget. With its ref and day, a line is then about 150 tokens.
_SHORTEST_PART = 120
_SHORTEST_ALONE = 20
_TITLE_CHARS = 80
_LESSON_CHARS = 160
_OUTCOMES = 3
_SYMBOLS = 3
_SYMBOLS_CHARS = 40
_PLAIN_HORIZON = re.compile(r"[0-9]{1,4} ?[A-Za-z]{0,7}")


async def count_fitting(memories: Sequence[Shown], room: int) -> int:
    """How many of the first memories fit, if long ones give only a part."""
    used = 0
    async for count, shown in paced(enumerate(memories)):
        start = _escaped(shown.memory.text[: 4 * _SHORTEST_PART])
        used += _frame_length(shown) + min(len(start), _SHORTEST_PART)
        if used > room:
            return count or int(_frame_length(shown) + _SHORTEST_ALONE <= room)
    return len(memories)


async def render(
    memories: Sequence[Shown], day: DayFormat, *, query: str = "", room: int | None = None
) -> list[str]:
    """A text that is too long gives the part that best matches the query."""
    texts = [
        await off_loop(_escaped, shown.memory.text, characters=len(shown.memory.text))
        async for shown in paced(memories)
    ]
    longest = _USUAL_TEXT if room is None else _fair_share(texts, room - sum(map(_frame_length, memories)))
    lines: list[str] = []
    async for shown, text in paced(zip(memories, texts, strict=True)):
        part = await off_loop(_part, text, query, longest, shown.focus, characters=len(text) + len(query))
        lines.append(f"{ref_and_day(shown, day)} {part}{braced(_notes_on_line(shown.memory, day))}")
    return lines


def ref_and_day(shown: Shown, day: DayFormat) -> str:
    return f"[{shown.ref}] {day(shown.memory.known_at)}"


def braced(notes: Sequence[str]) -> str:
    return f" {{{'; '.join(notes)}}}" if notes else ""


def notes_on(memory: Memory, day: DayFormat, *, lesson_chars: int = _LESSON_CHARS) -> list[str]:
    """Only what changes how far a memory should be trusted, and where a passage is from."""
    notes = ["decision"] if memory.kind == "decision" else []
    if memory.status != "active":
        notes.append(memory.status)
    if memory.validity in ("superseded", "expired"):
        notes.append(memory.validity)
    if memory.validity == "upcoming" or (memory.fact_key and _is_about_another_day(memory)):
        notes.append(f"holds from {day(memory.valid_from)}")
    notes += map(_outcome, memory.outcomes[-_OUTCOMES:])
    if lessons := [outcome.lesson for outcome in memory.outcomes if outcome.lesson]:
        notes.append(f"lesson {in_quotes(lessons[-1], lesson_chars)}")
    if (record := memory.track_record).decisions:
        notes.append(f"decisions citing it: {record.wins} won, {record.losses} lost")
    if place := memory.document:
        notes.append(in_quotes(place.title, _TITLE_CHARS) + (f" page {place.page}" if place.page else ""))
    return notes


def _notes_on_line(memory: Memory, day: DayFormat) -> list[str]:
    """With its symbols, if nothing else says whom it is about: "Guidance was cut" could be anyone's."""
    symbols, start = memory.symbols[:_SYMBOLS], memory.text[:_USUAL_TEXT]
    is_named = memory.document or any(
        re.search(rf"(?<!\w){re.escape(each)}(?!\w)", start) for each in symbols
    )
    subject = [f"about {in_quotes(', '.join(symbols), _SYMBOLS_CHARS)}"] if symbols and not is_named else []
    return [*subject, *notes_on(memory, day)]


def _is_about_another_day(memory: Memory) -> bool:
    return abs(memory.known_at - memory.valid_from) >= timedelta(days=1)


def _outcome(outcome: Outcome) -> str:
    note, horizon = f"outcome {outcome.value:+.4g}", outcome.horizon
    if horizon is None:
        return note
    return f"{note} at {horizon if _PLAIN_HORIZON.fullmatch(horizon) else in_quotes(horizon, 20)}"


def _frame_length(shown: Shown) -> int:
    """Of all but the text, with the line's end. No day is longer than a calendar's."""
    return len(f"{ref_and_day(shown, calendar_day)} {braced(_notes_on_line(shown.memory, calendar_day))}\n")


def _escaped(text: str) -> str:
    return " \n ".join(escaped_lines(text))


def _part(text: str, query: str, length: int, focus: float) -> str:
    return (excerpt(text, query, length, focus=focus) or "…").replace("\n", LINE_BREAK)


def _fair_share(texts: Sequence[str], room: int) -> int:
    """The greatest length that texts can be cut to and fit. Short ones leave their share to long ones."""
    for done, length in enumerate(sorted(map(len, texts))):
        if length > (share := room // (len(texts) - done)):
            return share
        room -= length
    return max(map(len, texts), default=0)
