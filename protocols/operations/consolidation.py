"""Lessons from what recurs, and answers from memory."""

from ...schema.consolidation import Answer, AskMemory, Consolidate, Consolidated
from ...store.caller import Permission
from ...store.entries.consolidation.answers import AnswerReader
from ...store.entries.consolidation.lessons import ConsolidationWriter
from ..operation import operation


@operation(post="/v1/consolidate", needs=Permission.WRITE, toolset="workspace")
async def consolidate(request: Consolidate, writer: ConsolidationWriter) -> Consolidated:
    """Turn what recurs in your recent memories, outcomes and traces into lessons that cite their sources."""
    return await writer.consolidate(request)


@operation(post="/v1/answer", needs=Permission.READ, for_agents=True)
async def answer_question(request: AskMemory, reader: AnswerReader) -> Answer:
    """Have the server's LLM, if it has one, answer a question from memory, with citations."""
    return await reader.answer(request)
