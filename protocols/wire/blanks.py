"""Arguments as models send them: with `""`, `[]` or `{}` in the optional fields that they have no use for.

Such a blank is left out, unless it is a value in its own right, or leaving it out would widen a removal.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec import inspect as shapes

from ...schema.entries import EntryWrite
from ...schema.fields import Time
from ...schema.filters import Filters
from ...schema.sessions import UpdateSession
from ...schema.trust import Correct
from ...schema.workspace import PutFile
from .arguments import fields_of, required_fields, unwrap
from .errors import invalid
from .json import as_list

Arguments = Mapping[str, Any]

# Besides free JSON, the fields in which an empty value says something: clear this, or match nothing.
_MEANINGFUL_WHEN_EMPTY: dict[type[Struct], tuple[str, ...]] = {
    Correct: ("summary", "keywords", "symbols", "source", "derived_from"),
    UpdateSession: ("system_prompt",),
    Filters: ("memory_id",),
}
_TIME = unwrap(shapes.type_info(Time))
_WOULD_WIDEN = (
    "is empty, and ignoring it could remove more than you meant. Give it a value, or leave it out"
    " (or send null) if it should not limit the call"
)


def is_blank(value: object) -> bool:
    """Whether it is null, white space, `{}`, or a list of nothing but blank strings."""
    if isinstance(value, str):
        return not value or value.isspace()
    if (items := as_list(value)) is not None:
        return all(isinstance(item, str) and is_blank(item) for item in items)
    return value is None or value == {}


def without_blanks(kind: type[Struct], given: Arguments, prefix: str) -> Arguments:
    """The arguments without the blanks that stand for nothing."""
    if not (blanks := _blanks_in(kind, given)):
        return given
    kept: set[str] = set() if _is_filling_in(kind, given, blanks) else _meaningful(kind, blanks)
    if issubclass(kind, PutFile):
        kept = _content_of_empty_file(given)
    return {name: value for name, value in given.items() if name not in blanks or name in kept}


def refusing_blank_selectors(kind: type[Struct], given: Arguments, prefix: str) -> Arguments:
    """For a call that removes what its fields select. Any field may select, unless it is known not to."""
    blanks = _blanks_in(kind, given)
    harmless = {"reason", "known_at", *(EntryWrite.__struct_fields__ if issubclass(kind, EntryWrite) else ())}
    for name, value in blanks.items():
        # This filter is not ignored: it selects the memories whose source is "".
        is_source = issubclass(kind, Filters) and name == "source" and value in ("", [""])
        if name not in harmless and not is_source:
            raise invalid(prefix + name, _WOULD_WIDEN)
    return {name: value for name, value in given.items() if name not in blanks or name not in harmless}


def _blanks_in(kind: type[Struct], given: Arguments) -> Arguments:
    """The optional fields that are blank. Null is not counted, because it means absent on every protocol."""
    optional = _optional_fields(kind)
    return {
        name: value
        for name, value in given.items()
        if name in optional and value is not None and is_blank(value)
    }


@cache
def _optional_fields(kind: type[Struct]) -> dict[str, shapes.Type]:
    return {name: shape for name, shape in fields_of(kind).items() if name not in required_fields(kind)}


@cache
def _meaningful_when_empty(kind: type[Struct]) -> set[str]:
    return {
        name for base, names in _MEANINGFUL_WHEN_EMPTY.items() if issubclass(kind, base) for name in names
    }


def _meaningful(kind: type[Struct], blanks: Arguments) -> set[str]:
    fields = fields_of(kind)
    return {
        name
        for name, value in blanks.items()
        if name in _meaningful_when_empty(kind)
        or isinstance(fields[name], shapes.AnyType | shapes.DictType)
        or (issubclass(kind, Filters) and (name, value) == ("source", [""]))
    }


def _is_filling_in(kind: type[Struct], given: Arguments, blanks: Arguments) -> bool:
    """Whether the caller evidently sends fields only because they exist. None of its blanks is then meant."""
    fields = _optional_fields(kind)
    if not all(_can_hold(fields[name], value) for name, value in blanks.items()):
        return True
    # Some models send null for every unused field but the lists.
    lists = {name for name, shape in fields.items() if isinstance(shape, shapes.ListType)}
    if not (lists & _meaningful_when_empty(kind) and lists <= given.keys()):
        return False
    only_clears = issubclass(kind, Correct) and all(
        is_blank(value) or value is False for name, value in given.items() if name in fields
    )
    return 2 * len(lists & blanks.keys()) > len(lists) and not only_clears


def _can_hold(shape: shapes.Type, blank: object) -> bool:
    """Whether this blank is a valid value of the type."""
    match shape:
        case shapes.StrType():
            is_long_enough = isinstance(blank, str) and len(blank) >= (shape.min_length or 0)
            return is_long_enough and not shape.pattern and shape != _TIME
        case shapes.ListType():
            items = as_list(blank)
            return all(
                _can_hold(unwrap(shape.item_type), item) for item in ([blank] if items is None else items)
            )
        case shapes.DictType() | shapes.StructType():
            return blank == {}
        case _:
            return isinstance(shape, shapes.AnyType)


def _content_of_empty_file(given: Arguments) -> set[str]:
    """A file may be empty or all white space, so one blank is its content if nothing else is."""
    if not is_blank(given.get("text")) or not is_blank(given.get("body")):
        return set()
    return {"text" if isinstance(given.get("text"), str) else "body"}
