"""Repairing the slips that models make in arguments, where it is plain what they meant."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ....store.recall.refs import REF_DIGITS
from ...wire.arguments import required_fields
from ...wire.blanks import is_blank
from ...wire.errors import invalid
from ...wire.json import as_list

_NULL_IN_WORDS = ("null", "None")
_COMMA_SEPARATED = re.compile(r"[^\s,\[\]]{1,20}(?:, ?[^\s,\[\]]{1,20}){1,99}")


def repaired(kind: type[Struct], given: Mapping[str, Any]) -> dict[str, Any]:
    # Taken as a value, a `fact_key` of "null" would make every memory supersede the last.
    required = required_fields(kind)
    arguments = {
        name: value for name, value in given.items() if name in required or value not in _NULL_IN_WORDS
    }
    if "ref" in arguments:
        arguments["ref"] = _as_text(arguments["ref"], "ref")
    if (refs := arguments.get("derived_from")) is not None:
        # A string is never parsed as JSON, which would read `[12345678]` or `[1e345678]` as a number.
        listed = [refs] if isinstance(refs, str | int | float) else as_list(refs)
        arguments["derived_from"] = [_as_text(ref, "derived_from") for ref in listed] if listed else refs
    for name in ("symbols", "kind"):
        if isinstance(value := arguments.get(name), str) and _COMMA_SEPARATED.fullmatch(value):
            arguments[name] = value.replace(" ", "").split(",")
    for name, value in arguments.items():
        if items := as_list(value):
            arguments[name] = [item for item in items if not is_blank(item)]
    return arguments


def _as_text(ref: object, field: str) -> object:
    """One ref in thirty reads as a number, and some clients then send it as one."""
    if type(ref) is float:
        raise invalid(field, "was sent as a number, which loses its digits: put it in quotation marks")
    return str(ref).zfill(REF_DIGITS) if type(ref) is int else ref
