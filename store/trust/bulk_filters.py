"""Checking the filters of a bulk change, so that an empty filter cannot select every memory."""

from collections.abc import Collection
from typing import Any, cast, get_args

from ...schema.errors import InvalidInput
from ...schema.fields import SERVED_STATUSES, SERVED_VALIDITIES, Kind, Status, Validity, Visibility
from ...schema.filters import Filters

# What each filter lets through when it is left out.
_UNFILTERED: dict[str, Collection[str]] = {
    "kind": get_args(Kind),
    "visibility": get_args(Visibility),
    "status": get_args(Status),
    "validity": get_args(Validity),
}
_UNFILTERED_IF_SERVED = _UNFILTERED | {"status": SERVED_STATUSES, "validity": SERVED_VALIDITIES}


def require_constraint(filters: Filters, *, served: bool = True) -> None:
    """Refuse any empty filter, and filters that together exclude nothing.

    `served` says that the operation applies only to served memories unless `status` or `validity` is given.
    """
    stated = {
        name: value for name in Filters.__struct_fields__ if (value := getattr(filters, name)) is not None
    }
    for name, value in stated.items():
        require_value(name, value)
    unfiltered = _UNFILTERED_IF_SERVED if served else _UNFILTERED
    if all(name in unfiltered and set(value) >= set(unfiltered[name]) for name, value in stated.items()):
        raise InvalidInput(
            "Give at least one filter that narrows the choice, such as agent_id or known_before."
        )


def require_value(name: str, value: object) -> None:
    """Refuse one filter if it is given but empty."""
    if _is_empty(name, value):
        raise InvalidInput(
            f"The filter {name} is empty, or has an empty part. Give it a value, or leave it out.", field=name
        )


def _is_empty(name: str, value: Any) -> bool:
    if name == "payload":
        return _has_empty_condition(value)
    if name == "source":  # A memory's source may be "", so that is a value to look for.
        return value == []
    if isinstance(value, list):
        return not "".join(cast(list[str], value)).strip()
    return isinstance(value, str) and not value.strip()


def _has_empty_condition(wanted: Any) -> bool:
    """A plain value is never an empty condition: `{"tags": []}` matches payloads whose tags are `[]`."""
    if not isinstance(wanted, dict):
        return False
    return not wanted or any(
        (key, operand) == ("$in", []) if key.startswith("$") else _has_empty_condition(operand)
        for key, operand in cast(dict[str, Any], wanted).items()
    )
