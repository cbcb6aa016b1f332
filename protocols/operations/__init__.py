"""The operation table: one module per subject."""

import importlib
import pkgutil
from types import ModuleType

from ..operation import Operation


def declared_in(module: ModuleType) -> list[Operation]:
    return [value for value in vars(module).values() if isinstance(value, Operation)]


def built_in_operations() -> dict[str, Operation]:
    modules = (
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    return {operation.name: operation for module in modules for operation in declared_in(module)}
