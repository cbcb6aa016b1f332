"""The `payload` filter."""

import operator
from collections.abc import Callable
from typing import Any, cast

from ...schema.errors import InvalidInput

Test = Callable[[Any], bool]

_ABSENT = object()
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def compile_filter(wanted: Any) -> Test:
    """An object matches key by key, or by its operators; anything else must be equal."""
    if not isinstance(wanted, dict):
        return lambda value: _equal(value, wanted)
    tests = [
        _operator(key, operand) if key.startswith("$") else _member(key, compile_filter(operand))
        for key, operand in cast(dict[str, Any], wanted).items()
    ]
    return lambda value: all(test(value) for test in tests)


def _member(path: str, test: Test) -> Test:
    return lambda value: test(_at(value, path))


def _at(value: Any, path: str) -> Any:
    if not isinstance(value, dict):
        return _ABSENT
    members = cast(dict[str, Any], value)
    if path in members or "." not in path:
        return members.get(path, _ABSENT)
    first, _, rest = path.partition(".")
    return _at(members.get(first), rest)


def _operator(name: str, operand: Any) -> Test:
    if name in ("$eq", "$ne"):
        return lambda value: _equal(value, operand) == (name == "$eq")
    if name == "$in" and isinstance(operand, list):
        return _one_of(cast(list[Any], operand))
    if name in _ORDERINGS and _orderable_type(operand):
        return lambda value: (
            _orderable_type(value) == _orderable_type(operand) and _ORDERINGS[name](value, operand)
        )
    raise InvalidInput(
        "payload has an operator that cannot be used. $eq and $ne take any value, $in a list, and $gt, $gte,"
        " $lt and $lte a number or a string.",
        field="payload",
    )


def _one_of(choices: list[Any]) -> Test:
    """Looks numbers and strings up in a set, so that a long list costs no more than a short one."""
    plain = {choice for choice in choices if _orderable_type(choice)}
    others = [choice for choice in choices if not _orderable_type(choice)]
    return lambda value: (
        value in plain if _orderable_type(value) else any(_equal(value, other) for other in others)
    )


def _equal(value: Any, wanted: Any) -> bool:
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)


def _orderable_type(value: Any) -> str | None:
    return {int: "number", float: "number", str: "string"}.get(cast(Any, type(value)))
