"""Dotted paths, such as `content.title`, through the objects and lists in a row.

Each step is spelt as `column_name` gives it. A step into a list applies to every item, unless it is a number.
"""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from .rows import column_name, name_key

REMOVED = object()

_MAX_DEPTH = 8


def members(value: object) -> Mapping[str, Any]:
    """The value if it is an object. Anything else has no members."""
    return cast("dict[str, Any]", value) if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """The value if it is a list. Anything else is a list of itself."""
    return cast("list[Any]", value) if isinstance(value, list) else [value]


def last_step(path: str) -> str:
    """As `name_key` gives it. That of a numbered name, such as `4. close`, is `close`."""
    return name_key(path.rpartition(".")[2])


def lookup(value: Any, path: str) -> Any:
    """None if there is nothing at the path."""
    if isinstance(value, list):
        step, _, rest = path.partition(".")
        if step.isdecimal():
            item = next(iter(items(cast("object", value))[int(step) :]), None)
            return lookup(item, rest) if rest else item
        found = (lookup(item, path) for item in cast("list[Any]", value))
        return [one for many in found for one in items(many) if one is not None]
    if path in members(value):
        return value[path]
    for key, item in members(value).items():
        name = column_name(str(key))
        if name == path:
            return item
        if path.startswith(f"{name}.") and (inner := lookup(item, path[len(name) + 1 :])) is not None:
            return inner
    return None


def replaced(value: Any, path: str, new: object) -> Any:
    """A copy with `new` at the path, or with nothing there if `new` is `REMOVED`."""
    if isinstance(value, list):
        return [replaced(item, path, new) for item in cast("list[Any]", value)]
    copy: dict[str, Any] = {}
    for key, item in members(value).items():
        name = column_name(str(key))
        if name != path:
            copy[key] = replaced(item, path[len(name) + 1 :], new) if path.startswith(f"{name}.") else item
        elif new is not REMOVED:
            copy[key] = new
    return copy if members(value) else value


def walk(value: object, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Every path in an object, with what is there. A path through a list comes once for each item."""
    for key, inner in members(value).items():
        path = prefix + (column_name(str(key)) if depth else key)
        yield path, inner
        if isinstance(inner, dict | list) and depth < _MAX_DEPTH:
            for item in items(cast("object", inner)):
                yield from walk(item, f"{path}.", depth + 1)
