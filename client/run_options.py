"""The keyword arguments that set up a run. Names match the API's fields; None omits one."""

from collections.abc import Mapping
from typing import Any, TypedDict

from .arguments import Filters, Idempotent, OneOrMany


class Isolation(TypedDict, total=False):
    """What a run keeps from its keys."""

    hide: OneOrMany[Filters | Mapping[str, Any]] | None
    no_lessons: bool | None
    no_memory: bool | None
    blind: bool | None
    blind_seed: str | None


class RunOptions(Isolation, total=False):
    experiment: str | None
    params: Any


class CreatingRun(RunOptions, Idempotent, total=False):
    pass
