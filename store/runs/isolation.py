"""What a new run hides from its keys."""

from ...schema.runs import CreateRun
from ..engine.draft import Draft
from ..format.runs import RunSettings


def with_isolation(settings: RunSettings, draft: Draft, request: CreateRun) -> RunSettings:
    return settings
