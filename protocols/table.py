"""The operations that one server offers: the built-in ones, and those of its extensions."""

import importlib
import re
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import entry_points
from types import ModuleType

from msgspec import Struct
from starlette.routing import compile_path

from ..schema.errors import StartupError
from .a2a.actions import ACTIONS
from .legacy import read_tools, write_tools
from .operation import Operation, Route
from .operations import (
    access,
    agent_tools,
    audit,
    blinding,
    consolidation,
    documents,
    events,
    experiments,
    instruments,
    memories,
    runs,
    search,
    sessions,
    traces,
    trust,
    workspace,
)
from .wire.arguments import fields_of

ENTRY_POINT_GROUP = "finagent_memory.operations"

# The built-in operations by subject, in the order in which tools and routes are listed.
_SUBJECTS = (
    ("access", access),
    ("audit", audit),
    ("consolidation", consolidation),
    ("events", events),
    ("legacy", read_tools),
    ("legacy", write_tools),
    ("memories", memories),
    ("agent_tools", agent_tools),
    ("runs", runs),
    ("search", search),
    ("sessions", sessions),
    ("traces", traces),
    ("trust", trust),
    ("workspace", workspace),
    ("documents", documents),
    ("instruments", instruments),
    ("experiments", experiments),
    ("experiments", blinding),
)


def built_in_operations() -> dict[str, Operation]:
    return {
        operation.name: replace(operation, subject=subject)
        for subject, module in _SUBJECTS
        for operation in _declared_in(module)
    }


def load_operations(extensions: Iterable[str]) -> dict[str, Operation]:
    """Raises `StartupError` for an extension that cannot be loaded, or takes a name or route in use."""
    table = built_in_operations()
    installed = sorted(point.module for point in entry_points(group=ENTRY_POINT_GROUP))
    for module in dict.fromkeys([*extensions, *installed]):
        for operation in _import_extension(module):
            if (known := table.get(operation.name)) and known.handler is operation.handler:
                continue  # imported by the extension, not declared by it
            if defect := _defect(operation, table):
                raise StartupError(f"The operation {operation.name} of the extension {module} {defect}.")
            subject = operation.handler.__module__.rpartition(".")[2]
            table[operation.name] = replace(operation, subject=subject, is_extension=True)
    return table


def _declared_in(module: ModuleType) -> list[Operation]:
    return [value for value in vars(module).values() if isinstance(value, Operation)]


def _import_extension(module: str) -> list[Operation]:
    try:
        operations = _declared_in(importlib.import_module(module))
    except Exception as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        raise StartupError(
            f"The extension {module} cannot be imported ({cause}). Repair it, or check MEMORY_EXTENSIONS."
        ) from error
    if not operations:
        raise StartupError(f"The extension {module} declares no operation. Mark one with @operation.")
    return operations


def _defect(operation: Operation, table: dict[str, Operation]) -> str | None:
    if operation.name in table or operation.name in ACTIONS:
        return "has a name that is taken: rename it"
    if Struct not in getattr(operation.input, "__mro__", ()) or not hasattr(operation.handle, "perform"):
        return "must take a Request, and then a Reader or a Writer"
    if not operation.description:
        return "needs a docstring, which tells users and LLMs what it does"
    if (route := operation.route) is None:
        return None
    if not route.path.startswith("/v1/"):
        return "needs a route that starts with /v1/"
    if missing := set(compile_path(route.path)[2]) - set(fields_of(operation.input)):
        return f"has {min(missing)} in its route, but not in its request"
    for other in table.values():
        if other.route and _without_parameter_names(other.route) == _without_parameter_names(route):
            return f"has the route of {other.name}: choose another"
    return None


def _without_parameter_names(route: Route) -> tuple[str, str]:
    return route.method, re.sub(r"\{.*?\}", "{}", route.path)
