"""What a projection needs to know about a memory's content. Working it out is the slow part of indexing."""

import msgspec
from msgspec import Struct

from ...schema.fields import Agent, Kind
from ..format.events import Content, Record, canonical_json
from ..format.markup import without_markup
from ..search.text import term_codes
from .columns import stable_hash, text_hash
from .figures import wording_and_figures
from .mention_index import Mentions


class TextAnalysis(Struct, gc=False):
    wording: int  # Equal for texts that differ in their figures alone; 0 for a text without figures.
    claim: int  # Equal for texts that state the same value.
    terms: tuple[bytes, bytes]
    mentions: Mentions


class Analysis(Struct, gc=False):
    content: Content
    fingerprint: int  # Equal for duplicates, in any store. It also breaks ties in every ordering.
    text: TextAnalysis


class AnalysedRecord(Record, kw_only=True, gc=False):
    """A memory that this process is writing, with the analysis that was made before the commit."""

    analysis: Analysis


def fingerprint_of(space: str, author: Agent, kind: Kind, content: Content) -> int:
    if isinstance(content.payload, msgspec.Raw):  # Its keys must be sorted, like those of a decoded one.
        content = msgspec.structs.replace(content, payload=msgspec.json.decode(content.payload))
    return stable_hash(canonical_json((space, author, kind, content)))


def analyse_text(content: Content) -> TextAnalysis:
    terms, text = term_codes(content.searchable), without_markup(content.text)
    mentions = Mentions.of(content.text)
    if split := wording_and_figures(text):
        return TextAnalysis(text_hash(split[0]), text_hash(f"FIGURES {split[1]}"), terms, mentions)
    return TextAnalysis(0, text_hash(text.casefold()), terms, mentions)
