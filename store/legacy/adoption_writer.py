"""Writing adopted memories and edges to the ledger, with the same checks as any other write."""

import asyncio
from collections.abc import Mapping, Sequence

from ...schema.errors import ServiceError
from ...schema.relationships import Link
from .. import times
from ..engine.draft import Draft
from ..graph.adoption import Triple
from ..handles import WriteHandle
from ..storing import links
from ..storing.candidates import candidate_of, content_of, spaces_for
from ..storing.gate import admit
from ..storing.restatements.detection import load_for_gate
from .old_nodes import ConvertedMemory


class AdoptionWriter(WriteHandle):
    async def adopt(self, converted: Sequence[ConvertedMemory]) -> dict[str, str]:
        """Returns the reason for each memory that was refused, by its id."""
        contents = [content_of(self.caller, one.memory) for one in converted]
        vectors = await self._embed_and_analyse(contents)

        async def plan(draft: Draft) -> dict[str, str]:
            await load_for_gate(draft, spaces_for(self.caller, [one.memory for one in converted]))
            refused: dict[str, str] = {}
            for (memory_id, memory, _), content, vector in zip(converted, contents, vectors, strict=True):
                if draft.at(draft.now).locate(memory_id):
                    continue  # A concurrent adoption already stored it.
                candidate = candidate_of(draft, memory, content, vector)
                candidate.memory_id, candidate.adopted = memory_id, True
                try:
                    admit(draft, candidate, "keep")
                except ServiceError as error:
                    refused[memory_id] = error.detail
                await asyncio.sleep(0)
            return refused

        return (await self._commit(plan, dict[str, str]))[0]

    async def link(self, edges: Mapping[Triple, int | None]) -> list[Triple]:
        """`edges` gives each edge's creation time, if any. Returns the edges that were refused."""

        async def plan(draft: Draft) -> list[Triple]:
            await draft.load()
            refused: list[Triple] = []
            for (source, target, kind), created_at in edges.items():
                ever = draft.at(draft.now).ever
                ends = [row.known_at for row in (ever.find(source), ever.find(target)) if row]
                if len(ends) < 2:  # One has been forgotten.
                    refused.append((source, target, kind))
                    continue
                # A link cannot be known before both of its memories are.
                known_at = max(ends) if created_at is None else max(created_at, *ends)
                request = Link(
                    source_memory_id=source,
                    target_memory_id=target,
                    relationship_type=kind,
                    known_at=times.show(known_at),
                )
                await links.link(draft, request)
            return refused

        return (await self._commit(plan, list[Triple]))[0]
