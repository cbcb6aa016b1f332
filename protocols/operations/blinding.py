"""Translating for the owner of a blind run."""

from ...schema.blinding import Masked, Masking
from ...store.caller import Permission
from ...store.runs.masking import MaskReader
from ..operation import operation


@operation(post="/v1/runs/{run_id}/mask", needs=Permission.RUN)
async def mask(request: Masking, reader: MaskReader) -> Masked:
    """Put a blind run's aliases and days in place of the real names and dates in a text, or in any JSON."""
    return await reader.mask(request)


@operation(post="/v1/runs/{run_id}/unmask", needs=Permission.RUN)
async def unmask(request: Masking, reader: MaskReader) -> Masked:
    """Put symbols and dates in place of a blind run's aliases and days."""
    return await reader.unmask(request)
