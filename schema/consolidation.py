"""Lessons made from recurring patterns, and LLM answers made from memories."""

from typing import Annotated

from msgspec import Meta, Struct

from .basis import Basis
from .entries import EntryWrite
from .fields import Visibility
from .memories import StoredMemory
from .search import GetContext


class Consolidate(EntryWrite, kw_only=True):
    days_back: Annotated[float, Meta(gt=0, le=36_500, description="How far back to look.")] = 7
    pattern_threshold: Annotated[int, Meta(ge=2, le=1_000, description="Occurrences required.")] = 3
    visibility: Annotated[Visibility, Meta(description="Who reads the lessons.")] = "private"
    review: Annotated[bool, Meta(description="Keep the lessons pending until verified.")] = False


class Consolidated(Struct):
    lessons: list[StoredMemory]
    barred: Annotated[int, Meta(description="Lessons left out because they were withdrawn before.")]


class AskMemory(GetContext, kw_only=True):
    """The LLM is shown the context that `get_context` returns for these arguments."""


class Citation(Struct):
    number: Annotated[int, Meta(description="Its label in the answer: [1], [2], ...")]
    memory_id: str


class Answer(Struct, kw_only=True):
    answer: Annotated[str | None, Meta(description="Null if the memories hold no answer.")]
    citations: list[Citation]
    unsupported: Annotated[
        list[str], Meta(description="Figures and URLs in the answer that no memory shown states.")
    ]
    basis: Basis
