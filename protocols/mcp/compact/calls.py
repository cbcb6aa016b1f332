"""What a compact tool works with: operations called as its caller, and refs in place of ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from starlette.types import Scope

from ....schema import limits
from ....schema.errors import ServiceError
from ...dispatch import Dispatcher
from ...operation import Operation
from ...wire.errors import invalid
from . import operations
from .days import DayFormat
from .structs import Refs, Resolved

_REF = re.compile(r"""[^\s,;\[\]()"'`]+""")


@dataclass(frozen=True)
class Calls:
    dispatcher: Dispatcher
    scope: Scope
    day: DayFormat
    idempotency_key: object = None

    async def read(self, operation: Operation, /, **arguments: object) -> Any:
        return await self.dispatcher.call(operation, self.scope, arguments, protocol="mcp")

    async def write(self, name: str, /, **arguments: object) -> Any:
        operation, key = self.dispatcher.operations[name], self.idempotency_key
        return await self.dispatcher.call(
            operation, self.scope, arguments, protocol="mcp", idempotency_key=key
        )

    async def id_of(self, ref: str) -> str:
        resolved: Resolved = await self.read(operations.resolve_refs, refs=[single_ref(ref)], field="ref")
        return resolved.memory_ids[0]

    async def ids_of(self, given: Sequence[str], field: str) -> list[str]:
        """Each string may hold several refs."""
        refs: list[str] = []
        for text in given:
            refs += _REF.findall(text)
            if len(refs) > limits.IDS_PER_FIELD:
                raise invalid(field, f"must have at most {limits.IDS_PER_FIELD:,} refs")
        if not refs:
            return []
        resolved: Resolved = await self.read(operations.resolve_refs, refs=refs, field=field)
        return list(dict.fromkeys(resolved.memory_ids))

    async def refs_after_write(
        self, memory_ids: Sequence[str], document_id: str | None = None
    ) -> dict[str, str]:
        """The write has succeeded, so a failure here must not be reported as one. A whole id works too."""
        try:
            refs: Refs = await self.read(
                operations.get_refs, memory_ids=[*memory_ids], document_id=document_id
            )
        except ServiceError:
            return {memory_id: memory_id for memory_id in memory_ids}
        return refs.by_id


def single_ref(given: str) -> str:
    """Without the brackets or quotation marks that a model may copy with it."""
    if len(refs := _REF.findall(given)) != 1:
        raise invalid("ref", "must be one ref, from the brackets that start a line of recall")
    return refs[0]
