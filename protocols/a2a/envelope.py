"""Taking the contents out of a message's parts: the SDK would round numbers, and quote text in errors."""

from typing import Any

from ..wire.incremental import Incremental
from ..wire.json import DecodeBudget, envelope_budget, is_object, items_of, members_of


def split_contents(document: object) -> Incremental[tuple[Any, list[object]]]:
    """A request of bounded size for the SDK, and the text and data that were in its message's parts."""
    budget = envelope_budget()
    contents: list[object] = []
    return (yield from _envelope(document, ("params", "message", "parts"), budget, contents)), contents


def _envelope(
    value: object, path: tuple[str, ...], budget: DecodeBudget, contents: list[object]
) -> Incremental[Any]:
    """`path` leads from this value to the parts."""
    if not path and (parts := items_of(value)) is not None:
        emptied: list[Any] = []
        for part in parts:
            emptied.append((yield from _part(part, budget, contents)))
        return emptied
    if not path or (members := (yield from members_of(value))) is None:
        return (yield from budget.decode(value))
    _drop_metadata(members)
    inner = members.pop(path[0], None)
    yield from budget.decode_members(members)
    if inner is not None:
        members[path[0]] = yield from _envelope(inner, path[1:], budget, contents)
    return members


def _part(value: object, budget: DecodeBudget, contents: list[object]) -> Incremental[Any]:
    if not (part := (yield from members_of(value, "parts"))):
        return (yield from budget.decode(value))
    if isinstance(part.get("text"), str):
        contents.append(part["text"])
        part["text"] = "set aside"
    elif is_object(part.get("data")):
        if all(isinstance(content, str) for content in contents):  # No later object can be the request.
            contents.append(part["data"])
        part["data"] = {}
    # An attached file is never read. Version 0.3 of the protocol has `file` where later ones have `raw`.
    if isinstance(part.get("raw"), str):
        part["raw"] = ""
    if is_object(part.get("file")):
        part["file"] = {"bytes": ""}
    _drop_metadata(part)
    yield from budget.decode_members(part)
    return part


def _drop_metadata(members: dict[str, Any]) -> None:
    """The service never reads metadata, so it need not count towards the limit."""
    if is_object(members.get("metadata")):
        del members["metadata"]
