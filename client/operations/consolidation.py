"""Lessons made from recurring patterns, and LLM answers made from memories."""

from typing import Unpack

from ...schema.consolidation import Answer, Consolidated
from ...schema.fields import Visibility
from ..arguments import EntryWriting, Ranking
from ..calls import Call, operation


class ConsolidationOperations:
    @operation
    def consolidate(
        self,
        *,
        days_back: float | None = None,
        pattern_threshold: int | None = None,
        visibility: Visibility | None = None,
        review: bool | None = None,
        **options: Unpack[EntryWriting],
    ) -> Call[Consolidated]:
        """Turn what recurs in recent memories, outcomes and traces into lessons that cite their sources."""
        patterns = {"days_back": days_back, "pattern_threshold": pattern_threshold}
        fields = {**patterns, "visibility": visibility, "review": review, **options}
        return Call("POST", "/v1/consolidate", Consolidated, fields)

    @operation
    def answer_question(
        self, query: str, *, max_tokens: int | None = None, **options: Unpack[Ranking]
    ) -> Call[Answer]:
        """Get an LLM's answer from memory, with citations. Raises `InvalidInput` if no LLM is set."""
        return Call("POST", "/v1/answer", Answer, {"query": query, "max_tokens": max_tokens, **options})
