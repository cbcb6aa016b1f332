"""Arguments become a request one way on every protocol, so that bad input gets the same answer on each.

Query strings, LLMs and protobuf all bend JSON's types. What is unambiguous is accepted: "5" and 5.0 for 5,
one value for a list, JSON text for a list or an object, and null for an absent field.
"""

import base64
import difflib
import math
import operator
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec import inspect as shapes

from ..schema.fields import NOT_BLANK, PRINTABLE
from .documents import as_list, as_object, check_free_json, check_text, invalid, unwrapped

S = TypeVar("S", bound=Struct)

_PATTERN_COMPLAINTS = {
    NOT_BLANK: "must not be blank",
    PRINTABLE: "must not be blank, start or end with a space, or hold control characters",
}
_BOUNDS = (
    ("ge", operator.ge, "at least"),
    ("gt", operator.gt, "above"),
    ("le", operator.le, "at most"),
    ("lt", operator.lt, "below"),
)
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_WHOLE = re.compile(r"[+-]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[+-]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})([eE][+-]?[0-9]{1,3})?")
_QUOTABLE_NAME = re.compile(r"[\w.\[\]$-]{1,40}", re.ASCII)


def decode(kind: type[S], arguments: Mapping[str, Any]) -> S:
    """Raises `InvalidInput`, which names the field and never repeats its value."""
    tidy = _struct(kind, dict(arguments), "")
    try:
        return msgspec.convert(tidy, kind)
    except msgspec.ValidationError as error:
        # Only types that `_value` leaves to msgspec get here, such as an extension's dates and enums.
        place = re.search(r" - at `\$\.([^`]+)`$", str(error))
        raise invalid(place[1] if place else "", "is not valid: see its schema in /openapi.json") from None


@cache
def fields_of(kind: type[Struct]) -> dict[str, shapes.Type]:
    """Each field's type by its name on the wire, without its description or its `| None`."""
    return {field.encode_name: _bare(field.type) for field in _shape(kind).fields}


@cache
def _shape(kind: type[Struct]) -> shapes.StructType:
    shape = shapes.type_info(kind)
    if not isinstance(shape, shapes.StructType):
        raise TypeError(f"{kind} is not a msgspec Struct")
    return shape


@cache
def _required(kind: type[Struct]) -> list[str]:
    return [field.encode_name for field in _shape(kind).fields if field.required]


def _bare(shape: shapes.Type) -> shapes.Type:
    if isinstance(shape, shapes.Metadata):
        return _bare(shape.type)
    if isinstance(shape, shapes.UnionType):
        choices = [choice for choice in shape.types if not isinstance(choice, shapes.NoneType)]
        if len(choices) == 1:
            return _bare(choices[0])
    return shape


def _value(shape: shapes.Type, value: Any, field: str) -> Any:
    match shape:
        case shapes.StrType():
            return _text(shape, value, field)
        case shapes.IntType() | shapes.FloatType():
            return _number(shape, value, field)
        case shapes.BoolType():
            return _boolean(value, field)
        case shapes.LiteralType():
            return _choice(shape.values, value, field)
        case shapes.ListType():
            return _list(shape, value, field)
        case shapes.StructType():
            return _struct(shape.cls, _object(value, field), field)
        case shapes.BytesType():
            return _bytes(shape, value, field)
        case shapes.DictType():
            value = _object(value, field)
        case _:
            pass
    check_free_json(value, field)
    return value


def _struct(kind: type[Struct], given: dict[str, Any], place: str) -> dict[str, Any]:
    fields = fields_of(kind)
    prefix = f"{place}." if place else ""
    tidy: dict[str, Any] = {}
    for name, value in given.items():
        if name in fields:
            if value is not None:
                tidy[name] = _value(fields[name], value, prefix + name)
        elif _shape(kind).forbid_unknown_fields:
            if not _QUOTABLE_NAME.fullmatch(name):
                raise invalid(place, "has an unknown field")
            nearest = difflib.get_close_matches(name, fields, n=1, cutoff=0.7)
            advice = f"use {nearest[0]}" if nearest else "leave it out"
            raise invalid(prefix + name, f"is not a known field: {advice}")
    for name in _required(kind):
        if name not in tidy:
            raise invalid(prefix + name, "is required")
    return tidy


def _object(value: Any, field: str) -> dict[str, Any]:
    found = as_object(unwrapped(value, "{"))
    if found is None:
        raise invalid(field, "must be a JSON object")
    return found


def _list(shape: shapes.ListType, value: Any, field: str) -> list[Any]:
    items = as_list(unwrapped(value, "["))
    if items is None:
        items = [value]
    _check_length(shape, len(items), "items", field)
    item_shape = _bare(shape.item_type)
    nullable = isinstance(shape.item_type, shapes.UnionType) and shape.item_type.includes_none
    return [
        None if item is None and nullable else _value(item_shape, item, f"{field}[{index}]")
        for index, item in enumerate(items)
    ]


def _text(shape: shapes.StrType, value: Any, field: str) -> str:
    if not isinstance(value, str):
        raise invalid(field, "must be one string, not a list" if as_list(value) else "must be a string")
    _check_length(shape, len(value), "characters", field)
    check_text(value, field)
    if shape.pattern and not re.search(shape.pattern, value):
        readable = shape.pattern.replace(r"(?!\n)", "").removeprefix("^").removesuffix("$")
        raise invalid(field, _PATTERN_COMPLAINTS.get(shape.pattern, f"must have the form {readable}"))
    return value


def _bytes(shape: shapes.BytesType, value: Any, field: str) -> bytes:
    if not isinstance(value, bytes):
        try:
            value = base64.b64decode(value, validate=True)
        except (TypeError, ValueError):
            raise invalid(field, "must be a string in base64") from None
    _check_length(shape, len(value), "bytes", field)
    return value


def _check_length(
    shape: shapes.StrType | shapes.BytesType | shapes.ListType, length: int, unit: str, field: str
) -> None:
    if shape.max_length is not None and length > shape.max_length:
        raise invalid(field, f"must have at most {shape.max_length:,} {unit}, not {length:,}")
    if shape.min_length is not None and length < shape.min_length:
        least = f"must have at least {shape.min_length:,} {unit}"
        raise invalid(field, least if length else "must not be empty")


def _number(shape: shapes.IntType | shapes.FloatType, value: Any, field: str) -> float:
    whole = isinstance(shape, shapes.IntType)
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        value = int(value) if _WHOLE.fullmatch(value) else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise invalid(field, "must be a whole number" if whole else "must be a number")
    if isinstance(value, float):
        if not math.isfinite(value):
            raise invalid(field, "must be a finite number")
        if whole and not value.is_integer():
            raise invalid(field, "must be a whole number")
    for name, holds, words in _BOUNDS:
        bound = getattr(shape, name)
        if bound is not None and not holds(value, bound):
            raise invalid(field, f"must be {words} {bound:,.15g}")
    return int(value) if whole else value


def _boolean(value: Any, field: str) -> bool:
    if isinstance(value, str):
        value = _BOOLEANS.get(value.lower())
    if not isinstance(value, bool):
        raise invalid(field, "must be true or false")
    return value


def _choice(choices: tuple[object, ...], value: Any, field: str) -> object:
    for choice in choices:
        if value == choice or value == str(choice):
            return choice
    raise invalid(field, f"must be one of {', '.join(map(str, choices))}")
