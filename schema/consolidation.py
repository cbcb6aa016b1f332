"""Lessons drawn from what recurs, and answers drawn from memory."""

from typing import Annotated

from msgspec import Meta, Struct

from .basis import Basis
from .entries import EntryWrite
from .fields import Visibility
from .memories import StoredMemory
from .search import GetContext


class Consolidate(EntryWrite, kw_only=True):
    days_back: Annotated[float, Meta(gt=0, le=36_500, description="How far back to look.")] = 7
    pattern_threshold: Annotated[int, Meta(ge=2, le=1_000, description="How often it must recur.")] = 3
    visibility: Annotated[Visibility, Meta(description="Who reads the lessons.")] = "private"
    review: Annotated[bool, Meta(description="Hold them until a person has verified them.")] = False


class Consolidated(Struct):
    lessons: list[StoredMemory]
    barred: Annotated[int, Meta(description="Lessons left out because they were withdrawn before.")]


class AskMemory(GetContext, kw_only=True):
    """The answer rests on the context that this request would get."""


class Citation(Struct):
    number: Annotated[int, Meta(description="As it stands in the answer: [1], [2], ...")]
    memory_id: str


class Answer(Struct, kw_only=True):
    answer: Annotated[str | None, Meta(description="Null if the memories hold none.")]
    citations: list[Citation]
    unsupported: Annotated[
        list[str], Meta(description="Figures and URLs in the answer that no memory shown states.")
    ]
    basis: Basis
