"""The filter `about`, for companies that the security master lacks. A desk may have no master at all."""

import re
from collections.abc import Sequence

from ....schema.memories import Memory
from ....store.engine.snapshot import Snapshot
from ....store.pacing import off_loop, paced
from ....store.recall.about import about_filter, known_master
from ....store.recall.naming import find_instrument
from ....store.recall.replies import visible

_LONGEST_WORDLIKE_TICKER = 3  # Such as ON, ALL and NOW, which must be in capitals.


async def unlisted(snapshot: Snapshot, names: Sequence[str]) -> list[str]:
    view = await snapshot.load()
    known = await known_master(snapshot)
    return [name async for name in paced(names) if not find_instrument(known, name, view.valid_at, "about")]


async def those_about(snapshot: Snapshot, memories: Sequence[Memory], names: Sequence[str]) -> list[Memory]:
    """The memories that are linked to one of the companies, or have its name as it was given."""
    view, linked = snapshot.view, await about_filter(snapshot, names)
    mention = re.compile(rf"(?<!\w)(?:{'|'.join(map(_pattern, names))})(?!\w)")
    kept: list[Memory] = []
    async for memory in paced(memories):
        labels = (memory.summary, memory.fact_key, memory.document and memory.document.title)
        words = "\n".join([*memory.symbols, *filter(None, labels), memory.text])
        is_linked = view.scan.position(visible(view, memory.memory_id)) in linked
        if is_linked or await off_loop(mention.search, words, characters=len(words) * len(names)):
            kept.append(memory)
    return kept


def _pattern(name: str) -> str:
    name = name.strip().removeprefix("$")
    is_wordlike = name.isupper() and len(name) <= _LONGEST_WORDLIKE_TICKER
    return re.escape(name) if is_wordlike else f"(?i:{re.escape(name)})"
