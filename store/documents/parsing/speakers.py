"""Who says what in a transcript."""

import re
from collections import Counter
from collections.abc import Sequence

from .blocks import Block
from .shapes import DASHES, is_company, is_title

_NAME_PART = r"[A-ZÀ-Þ][\w.'\u2019-]{0,24}"
_NAME = rf"(?P<name>Operator|OPERATOR|{_NAME_PART}(?: {_NAME_PART}){{1,3}})"
_ROLE = rf"(?:(?:,| [{DASHES}]{{1,2}}) [^:]{{2,90}}| \([^:)]{{2,90}}\))?"
SPEAKER_LABEL = re.compile(rf"\*{{0,2}}(?P<label>{_NAME}{_ROLE})\*{{0,2}}:\*{{0,2}}(?: |$)")
_SPEAKER_LINE = re.compile(rf"\*{{0,2}}(?P<label>{_NAME}\*{{0,2}}{_ROLE})")
_SPOKEN = re.compile(r"\b(?:thank you|thanks|good (?:morning|afternoon|evening)|next question)\b", re.I)
_FEWEST_TURNS = 3


def mark_speakers(blocks: Sequence[Block]) -> None:
    """Give each paragraph of a transcript its speaker. Other documents are left alone."""
    turns = {index: found for index, block in enumerate(blocks) if (found := _turn(block))}
    # A heading can look like a name. A speaker greets or thanks somebody, or has a role, or speaks again.
    courteous = [
        found["name"]
        for index, found in turns.items()
        if any(_SPOKEN.search(block.text[:300]) for block in blocks[index : index + 2])
    ]
    counts = Counter(found["name"] for found in turns.values())
    labelled = sum(found.re is SPEAKER_LABEL for found in turns.values())
    is_dialogue = labelled >= max(_FEWEST_TURNS, len(blocks) / 4) and len(counts) < labelled
    if not is_dialogue and len(courteous) < max(1, len(turns) / 10):
        return
    names = {*courteous, *(name for name, count in counts.items() if count > 1)}
    speaker = None
    for index, block in enumerate(blocks):
        found = turns.get(index)
        if found and (found["name"] in names or found[0] != found["name"]):
            speaker, block.starts_turn = found["label"].replace("*", ""), True
        elif block.level or (found and block.style.bold):
            speaker = None
        block.speaker = speaker


def _turn(block: Block) -> re.Match[str] | None:
    if block.kind != "text":
        return None
    if found := SPEAKER_LABEL.match(block.text):
        return found
    alone = len(block.text) < 140 and not block.text.endswith((".", "?")) and is_title(block.text)
    found = _SPEAKER_LINE.fullmatch(block.text) if alone else None
    return found if found and not is_company(found["name"]) else None
