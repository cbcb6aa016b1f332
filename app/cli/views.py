"""How memories look in a terminal."""

from collections.abc import Iterable, Sequence

import msgspec

from ...schema.access import ApiKey
from ...schema.documents import Document
from ...schema.fields import Agent
from ...schema.memories import Memory, StoredMemory
from ...schema.receipts import Receipt
from ...schema.traces import Trace
from ...schema.trust import HistoryEvent, Policy, Tombstone
from .output import cell, echo, one_line, print_fields, print_json, print_table

EXCERPT_CHARS = 300
MEMORY_HEADERS = ("id", "known at", "kind", "status", "by", "text")
DOCUMENT_HEADERS = ("id", "known at", "status", "visibility", "pages", "passages", "title")


def who(agent: Agent | Memory | Receipt | ApiKey | Trace) -> str:
    return f"{agent.pool_id}/{agent.agent_id}"


def status_text(memory: Memory | Document) -> str:
    return memory.status if memory.validity == "current" else f"{memory.status}, {memory.validity}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def extent(document: Document) -> str:
    passages = counted(document.passages, "passage")
    return f"{counted(document.pages, 'page')}, {passages}" if document.pages else passages


def document_row(document: Document) -> Sequence[object]:
    state = status_text(document), document.visibility
    return document.document_id, document.known_at, *state, document.pages, document.passages, document.title


def citation(memory: Memory) -> str | None:
    """A passage's title and page; or, where the format has no pages, its section."""
    if not (place := memory.document):
        return None
    within = f"p. {place.page}" if place.page else place.section
    return f"{place.title}, {within}" if within and within != place.title else place.title


def _matching_part(text: str, query: str | None) -> str:
    if query is None or len(text) <= EXCERPT_CHARS:
        return one_line(text, EXCERPT_CHARS)
    from ...store.search.excerpts import excerpt  # Imported late, to keep `--help` quick.

    return one_line(excerpt(text, query, EXCERPT_CHARS, mark="...")) or one_line(text, EXCERPT_CHARS)


def memory_row(memory: Memory, query: str | None = None) -> Sequence[object]:
    excerpt = _matching_part(memory.text, query)
    if memory.document:
        excerpt = f"[{citation(memory)}] {excerpt}"
    return memory.memory_id, memory.known_at, memory.kind, status_text(memory), who(memory), excerpt


def report_memories(
    reply: object, memories: Iterable[Memory], empty: str = "No memories match.", *, as_json: bool
) -> None:
    if as_json:
        print_json(reply)
    else:
        print_table(MEMORY_HEADERS, map(memory_row, memories), empty=empty)


def print_memory(memory: Memory) -> None:
    fields = {name: getattr(memory, name) for name in Memory.__struct_fields__}
    record = memory.track_record
    tally = f"decisions {record.decisions}, wins {record.wins}, losses {record.losses}"
    fields.update(
        written_by=memory.written_by and who(memory.written_by),
        payload=None if memory.payload is None else msgspec.json.encode(memory.payload).decode(),
        outcomes="\n".join(
            f"{outcome.value:+g} {outcome.horizon or ''} at {cell(outcome.known_at)} {outcome.lesson or ''}"
            for outcome in memory.outcomes
        ),
        track_record=f"{tally}, mean {cell(record.mean_value)}" if record.decisions else None,
        document=citation(memory),
        instruments="\n".join(
            f"{link.symbol} ({link.instrument_id}): {', '.join(link.matched) or 'added by a person'}"
            for link in memory.instruments
        ),
    )
    if place := memory.document:
        fields.update(document_id=place.document_id, section=place.section, position=place.position)
    print_fields(fields)


def print_stored(memory: StoredMemory, *, as_json: bool) -> None:
    """The id alone goes to standard output, so that a script can capture it."""
    if as_json:
        print_json(memory)
        return
    echo(memory.memory_id)
    if memory.duplicate:
        echo("It was already stored, so nothing was written.", err=True)
    if memory.status == "pending":
        echo("It is pending until another person verifies it: `finagent-memory review`.", err=True)
    if memory.restates:
        withdrawn = ", ".join(memory.restates)
        echo(
            f"It restates what was withdrawn, and is {memory.status}. See `history` of {withdrawn}.", err=True
        )
    for conflict in memory.conflicts:
        echo(f"It conflicts with {conflict.memory_id}: {conflict.cause.replace('_', ' ')}.", err=True)


def print_changed(memory: Memory, *, as_json: bool) -> None:
    report(memory, f"{memory.memory_id} is now {status_text(memory)}.", as_json=as_json)


def print_history(events: Iterable[HistoryEvent]) -> None:
    print_table(
        ("known at", "event", "by", "status", "other memory", "reason"),
        (
            (
                event.known_at,
                event.type if event.value is None else f"{event.type} {event.value:+g}",
                who(event.actor),
                event.status,
                event.other_memory_id,
                event.reason,
            )
            for event in events
        ),
    )


def space_name(owner: Policy | Tombstone) -> str:
    names = "/".join(name for name in (owner.pool_id, owner.agent_id) if name)
    return f"{owner.visibility} {names}".rstrip()


def report(reply: object, sentence: str, *, as_json: bool) -> None:
    if as_json:
        print_json(reply)
    else:
        echo(sentence)


def report_table(
    reply: object, headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str, *, as_json: bool
) -> None:
    """Print the reply as JSON, or its rows as a table."""
    if as_json:
        print_json(reply)
    else:
        print_table(headers, rows, empty=empty)
        note_more(getattr(reply, "next_cursor", None))


def note_more(cursor: str | None) -> None:
    if cursor:
        echo("There are more. Raise --limit, or page with --json and --cursor.", err=True)
