"""Keeping the parts' contents from the SDK, where protobuf would round numbers and errors quote text."""

from typing import Any

from ..wire.opening import Allowance, envelope_allowance, is_object, items_of, members_of
from ..wire.steps import Steps


def split_contents(document: object) -> Steps[tuple[Any, list[object]]]:
    """A request of bounded size for the SDK, and the text and data that were in its message's parts."""
    allowance = envelope_allowance()
    contents: list[object] = []
    return (yield from _envelope(document, ("params", "message", "parts"), allowance, contents)), contents


def _envelope(
    value: object, path: tuple[str, ...], allowance: Allowance, contents: list[object]
) -> Steps[Any]:
    """`path` leads from this value to the parts."""
    if not path and (parts := items_of(value)) is not None:
        emptied: list[Any] = []
        for part in parts:
            emptied.append((yield from _part(part, allowance, contents)))
        return emptied
    if not path or (members := (yield from members_of(value))) is None:
        return (yield from allowance.admit(value))
    _drop_metadata(members)
    inner = members.pop(path[0], None)
    yield from allowance.admit_members(members)
    if inner is not None:
        members[path[0]] = yield from _envelope(inner, path[1:], allowance, contents)
    return members


def _part(value: object, allowance: Allowance, contents: list[object]) -> Steps[Any]:
    if not (part := (yield from members_of(value, "parts"))):
        return (yield from allowance.admit(value))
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
    yield from allowance.admit_members(part)
    return part


def _drop_metadata(members: dict[str, Any]) -> None:
    """The service never reads it, so it may have any size."""
    if is_object(members.get("metadata")):
        del members["metadata"]
