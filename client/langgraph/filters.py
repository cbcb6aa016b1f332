"""A search's `filter`, with the meaning that `InMemoryStore` gives it.

The service's `payload` filter is stricter: there a missing field is not null, and "7" is not a number.
"""

import json
import operator
from collections.abc import Callable, Mapping
from typing import Any, cast

from ...schema.errors import InvalidInput
from .items import as_builtins

Test = Callable[[Any], bool]

_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


class InvalidFilter(InvalidInput, ValueError):
    """Also a `ValueError`, which is what LangGraph's own stores raise."""


class ItemFilter:
    """Split into the conditions that the service can test, and those that are left to the client."""

    def __init__(self, conditions: Mapping[str, Any] | None) -> None:
        # The round trip turns tuples into lists, as storing a value does.
        wanted: dict[str, Any] = json.loads(json.dumps(as_builtins(conditions or {})))
        self.for_service = {path: one for path, one in wanted.items() if _service_agrees(path, one)}
        rest = {path: one for path, one in wanted.items() if path not in self.for_service}
        self.for_client: Test | None = _fields(rest) if rest else None


def _service_agrees(path: str, wanted: Any) -> bool:
    """Whether it is equality with a string or a number. In Python, 0 and 1 also equal False and True."""
    is_plain = isinstance(wanted, str) or (isinstance(wanted, int) and wanted not in (0, 1))
    return is_plain and not path.startswith("$")


def _compile(wanted: Any) -> Test:
    if isinstance(wanted, dict):
        members = cast("dict[str, Any]", wanted)
        if not any(name.startswith("$") for name in members):
            return _fields(members)
        tests = [_operator(name, operand) for name, operand in members.items()]
        return lambda value: all(test(value) for test in tests)
    if isinstance(wanted, list):
        return _elements([_compile(one) for one in cast("list[Any]", wanted)])
    return lambda value: value == wanted


def _fields(wanted: dict[str, Any]) -> Test:
    tests = {path: _compile(one) for path, one in wanted.items()}
    return lambda value: (
        all(test(_at(value, path)) for path, test in tests.items()) and isinstance(value, dict)
    )


def _elements(tests: list[Test]) -> Test:
    def matches(value: Any) -> bool:
        if not isinstance(value, list):
            return False
        elements = cast("list[Any]", value)
        return len(elements) == len(tests) and all(
            test(element) for test, element in zip(tests, elements, strict=True)
        )

    return matches


def _at(value: Any, path: str) -> Any:
    """A field, or else the end of a dotted path. What is missing is None."""
    if not isinstance(value, dict):
        return None
    members = cast("dict[str, Any]", value)
    if path in members or "." not in path:
        return members.get(path)
    first, _, rest = path.partition(".")
    return _at(members.get(first), rest)


def _operator(name: str, operand: Any) -> Test:
    if name in ("$eq", "$ne"):
        return lambda value: (value == operand) == (name == "$eq")
    if name == "$in" and isinstance(operand, list):
        return lambda value: value in operand
    if name in _ORDERINGS and isinstance(operand, int | float | str):
        return lambda value: _in_order(_ORDERINGS[name], value, operand)
    raise InvalidFilter(
        f"The filter's operator {name} cannot be used. $eq and $ne take any value, $in a list, and $gt,"
        " $gte, $lt and $lte a number or a string.",
        field="filter",
    )


def _in_order(compare: Callable[[Any, Any], bool], value: Any, operand: float | str) -> bool:
    """As numbers if both read as numbers, or else as strings, such as dates."""
    try:
        return compare(float(value), float(operand))
    except (TypeError, ValueError, OverflowError):
        return isinstance(value, str) and isinstance(operand, str) and compare(value, operand)
