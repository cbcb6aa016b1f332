"""The compact tools that write. A function's docstring is the tool's description."""

from ....schema.documents import Document, StoredDocument
from ....schema.memories import Memory, StoredMemory
from ....schema.outcomes import Outcome
from ...wire.errors import invalid
from .arguments import (
    CorrectArguments,
    DisputeArguments,
    OutcomeArguments,
    RememberArguments,
    RetractArguments,
)
from .calls import Calls

_DOCUMENT_CHARS = 2_000  # A shorter text stays one memory, even with a title.
_NAMED = 5
_WAITS = "It waits for a person's review, and is not recalled until then."
_PROTECTED = "A person has vouched for it, so it is marked disputed until a reviewer decides."


async def remember(given: RememberArguments, calls: Calls) -> str:
    """Store one thing worth keeping: a decision, conclusion, lesson or observation. Gives its ref."""
    sources = await calls.ids_of(given.derived_from or (), "derived_from")
    common = {name: getattr(given, name) for name in ("text", "kind", "symbols", "visibility", "source")}
    needs_a_memory = sources or given.fact_key or given.kind == "decision"  # A document has none of these.
    if given.title and len(given.text) >= _DOCUMENT_CHARS and not needs_a_memory:
        return await _report_document(await calls.write("store_document", title=given.title, **common), calls)
    stored: StoredMemory = await calls.write(
        "create_memory", derived_from=sources or None, fact_key=given.fact_key, summary=given.title, **common
    )
    return await _report("Already remembered as" if stored.duplicate else "Remembered as", stored, calls)


async def correct(given: CorrectArguments, calls: Calls) -> str:
    """Replace a memory of yours that was wrong. If things have only changed, remember the news instead."""
    memory_id = await calls.id_of(given.ref)
    stored = await calls.write("correct_memory", memory_id=memory_id, text=given.text, reason=given.reason)
    return await _report("The correction is", stored, calls)


async def retract(given: RetractArguments, calls: Calls) -> str:
    """Withdraw a memory of yours. Unless it is only outdated, its text can never be stored again."""
    memory_id = await calls.id_of(given.ref)
    if given.whole_document:
        target: Memory = await calls.read(calls.dispatcher.operations["get_memory"], memory_id=memory_id)
        if target.document:
            return await _retract_document(target.document.document_id, given, calls)
    name = "expire_memory" if given.outdated else "retract_memory"
    memory: Memory = await calls.write(name, memory_id=memory_id, reason=given.reason)
    rest = " That was one passage: whole_document retracts the rest." if memory.document else ""
    if given.outdated:
        is_held = memory.status == "disputed" and memory.validity != "expired"
        return _PROTECTED if is_held else f"Expired. It is no longer recalled.{rest}"
    return (
        f"Retracted. Its text cannot be stored again.{rest}" if memory.status == "retracted" else _PROTECTED
    )


async def _retract_document(document_id: str, given: RetractArguments, calls: Calls) -> str:
    if given.outdated:
        raise invalid("outdated", "is for one memory or passage: leave it out to retract a whole document")
    document: Document = await calls.write("retract_document", document_id=document_id, reason=given.reason)
    return "Retracted the whole document." if document.status == "retracted" else _PROTECTED


async def dispute(given: DisputeArguments, calls: Calls) -> str:
    """Flag anyone's memory as doubtful. Its readers see your reason, and a person reviews it."""
    await calls.write("dispute_memory", memory_id=await calls.id_of(given.ref), reason=given.reason)
    return "Marked as disputed until a person reviews it."


async def record_outcome(given: OutcomeArguments, calls: Calls) -> str:
    """Say how a decision of yours turned out. The memories that it rests on gain a track record."""
    outcome: Outcome = await calls.write(
        "record_outcome",
        memory_id=await calls.id_of(given.ref),
        value=given.value,
        horizon=given.horizon,
        lesson=given.lesson,
        known_at=given.known_at,
    )
    return f"Recorded {outcome.value:+.4g}, known from {calls.day(outcome.known_at)}."


async def _report(opening: str, stored: StoredMemory, calls: Calls) -> str:
    conflicts, restates = [each.memory_id for each in stored.conflicts[:_NAMED]], stored.restates[:_NAMED]
    refs = await calls.refs_after_write([stored.memory_id, *conflicts, *restates])

    def listed(memory_ids: list[str]) -> str:
        return ", ".join(f"[{refs[memory_id]}]" for memory_id in memory_ids)

    sentences = [f"{opening} {listed([stored.memory_id])}."]
    if restates:
        sentences.append(f"It restates what was withdrawn as wrong: {listed(restates)}.")
    if stored.status != "active":
        sentences.append(_WAITS if stored.status == "pending" else f"It is marked {stored.status}.")
    if stored.validity == "superseded":
        sentences.append("Another version supersedes it.")
    if conflicts:
        sentences.append(f"It conflicts with {listed(conflicts)}.")
    return " ".join(sentences)


async def _report_document(stored: StoredDocument, calls: Calls) -> str:
    ref = (await calls.refs_after_write([], stored.document_id)).get(stored.document_id)
    opening = "Already remembered" if stored.duplicate else "Remembered"
    sentences = [f"{opening} as a document" + (f" that starts at [{ref}]." if ref else "."), *stored.notes]
    return " ".join([*sentences, _WAITS] if stored.status == "pending" else sentences)
