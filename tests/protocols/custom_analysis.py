"""An extension of finagent-memory. docs/extending.md prints this file."""

from statistics import fmean
from typing import Any

from msgspec import Struct

from finagent_memory.protocols.extensions import Basis, Permission, Read, Reader, Search, operation


class Analyse(Read, kw_only=True):
    data: str
    parameters: dict[str, Any] | None = None


class Analysis(Struct):
    memory_ids: list[str]
    mean: float | None
    basis: Basis


@operation(post="/v1/custom/analysis", toolset="core", needs=Permission.READ)
async def custom_analysis(request: Analyse, reader: Reader) -> Analysis:
    """Average one payload figure, `parameters.figure`, over the memories that best match `data`."""
    figure = str((request.parameters or {}).get("figure", "value"))
    found = await reader.search(Search(query=request.data, limit=20))
    figures = {
        hit.memory.memory_id: hit.memory.payload[figure]
        for hit in found.results
        if isinstance(hit.memory.payload, dict) and isinstance(hit.memory.payload.get(figure), int | float)
    }
    return Analysis(list(figures), fmean(figures.values()) if figures else None, found.basis)
