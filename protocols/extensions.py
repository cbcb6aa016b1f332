"""What a custom operation imports. docs/extending.md has an example."""

from ..schema.basis import Basis, Read
from ..schema.errors import Conflict, Forbidden, InvalidInput, NotFound
from ..schema.fields import Request
from ..schema.filters import FilteredRead
from ..schema.memories import ListMemories, Memory, NewMemory
from ..schema.relationships import Link
from ..schema.search import Search
from ..store.caller import Permission
from ..store.reader import Reader
from ..store.writer import Writer
from .operation import operation

__all__ = [
    "Basis",
    "Conflict",
    "FilteredRead",
    "Forbidden",
    "InvalidInput",
    "Link",
    "ListMemories",
    "Memory",
    "NewMemory",
    "NotFound",
    "Permission",
    "Read",
    "Reader",
    "Request",
    "Search",
    "Writer",
    "operation",
]
