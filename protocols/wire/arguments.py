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
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec import inspect as shapes

from ...schema import limits
from ...schema.fields import NOT_BLANK, PRINTABLE
from ...schema.memories import NewMemory
from .free_json import checked_json
from .json import NOT_UNICODE, invalid
from .opening import is_object, items_of, members_of, unwrapped, whole
from .steps import Steps, at_once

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
_CHARACTERS_PER_STEP = 256 * 1024  # A multiple of four, as base64 needs.


class Payloads(NamedTuple):
    """How to take the payloads of new memories."""

    stay_raw: bool = False  # As compact JSON in a `msgspec.Raw`.
    may_be_text: bool = False  # A string that holds a JSON object stands for that object.


def decode(kind: type[S], arguments: Mapping[str, Any]) -> S:
    """Raises `InvalidInput`, which names the field and never repeats its value."""
    return at_once(decoding(kind, arguments))


def decoding(kind: type[S], arguments: Mapping[str, Any], payloads: Payloads | None = None) -> Steps[S]:
    """`decode` in steps, for arguments that may be large. Any of them may be an `Outline`."""
    return _struct(kind, arguments, "", payloads or Payloads())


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


def _value(shape: shapes.Type, value: Any, field: str, payloads: Payloads) -> Steps[Any]:
    match shape:
        case shapes.StrType():
            return (yield from _text(shape, value, field))
        case shapes.IntType() | shapes.FloatType():
            return _number(shape, value, field)
        case shapes.BoolType():
            return _boolean(value, field)
        case shapes.LiteralType():
            return _choice(shape.values, value, field)
        case shapes.ListType():
            return (yield from _list(shape, value, field, payloads))
        case shapes.StructType():
            members = yield from members_of((yield from _object(value, field)), field)
            return (yield from _struct(shape.cls, members or {}, field, payloads))
        case shapes.BytesType():
            return (yield from _bytes(shape, value, field))
        case shapes.DictType():
            value = yield from _object(value, field)
        case _:
            pass
    yield from checked_json(value, field)
    return (yield from whole(value))


def _struct(kind: type[S], given: Mapping[str, Any], place: str, payloads: Payloads) -> Steps[S]:
    fields = fields_of(kind)
    prefix = f"{place}." if place else ""
    tidy: dict[str, Any] = {}
    for name, value in given.items():
        if name in fields:
            if value is None:
                continue
            if name == "payload" and issubclass(kind, NewMemory):
                tidy[name] = yield from _payload(value, prefix + name, payloads)
            else:
                tidy[name] = yield from _value(fields[name], value, prefix + name, payloads)
        elif _shape(kind).forbid_unknown_fields:
            if not _QUOTABLE_NAME.fullmatch(name):
                raise invalid(place, "has an unknown field")
            nearest = difflib.get_close_matches(name, fields, n=1, cutoff=0.7)
            advice = f"use {nearest[0]}" if nearest else "leave it out"
            raise invalid(prefix + name, f"is not a known field: {advice}")
    for name in _required(kind):
        if name not in tidy:
            raise invalid(prefix + name, "is required")
    try:
        return msgspec.convert(tidy, kind)
    except msgspec.ValidationError as error:
        # Only types that `_value` leaves to msgspec get here, such as an extension's dates and enums.
        found = re.search(r" - at `\$\.([^`]+)`$", str(error))
        field = prefix + found[1] if found else place
        raise invalid(field, "is not valid: see its schema in /openapi.json") from None


def _payload(value: Any, field: str, payloads: Payloads) -> Steps[Any]:
    if payloads.may_be_text:
        value = yield from unwrapped(value, "{")
    text = yield from checked_json(value, field)
    return msgspec.Raw(text) if payloads.stay_raw else (yield from whole(value))


def _object(value: Any, field: str) -> Steps[Any]:
    value = yield from unwrapped(value, "{")
    if not is_object(value):
        raise invalid(field, "must be a JSON object")
    return value


def _list(shape: shapes.ListType, value: Any, field: str, payloads: Payloads) -> Steps[list[Any]]:
    items = items_of((yield from unwrapped(value, "[")))
    if items is None:
        items = [value]
    _check_length(shape, len(items), "items", field)
    item_shape = _bare(shape.item_type)
    if len(items) > limits.STRINGS_PER_LIST and isinstance(item_shape, shapes.StrType | shapes.LiteralType):
        raise invalid(field, f"must have at most {limits.STRINGS_PER_LIST:,} items, not {len(items):,}")
    nullable = isinstance(shape.item_type, shapes.UnionType) and shape.item_type.includes_none
    is_label = isinstance(item_shape, shapes.StrType)
    tidy: list[Any] = []
    for index, item in enumerate(items):
        if item is None and nullable:
            tidy.append(None)
        else:
            tidy.append((yield from _value(item_shape, item, f"{field}[{index}]", payloads)))
        if not is_label or index % 64 == 63:
            yield
    return tidy


def _text(shape: shapes.StrType, value: Any, field: str) -> Steps[str]:
    if not isinstance(value, str):
        raise invalid(field, "must be one string, not a list" if items_of(value) else "must be a string")
    _check_length(shape, len(value), "characters", field)
    if not value.isascii():
        for start in range(0, len(value), _CHARACTERS_PER_STEP):
            try:
                value[start : start + _CHARACTERS_PER_STEP].encode()
            except UnicodeEncodeError:
                raise invalid(field, NOT_UNICODE) from None
            yield
    if shape.pattern and not re.search(shape.pattern, value):
        readable = shape.pattern.replace(r"(?!\n)", "").removeprefix("^").removesuffix("$")
        raise invalid(field, _PATTERN_COMPLAINTS.get(shape.pattern, f"must have the form {readable}"))
    return value


def _bytes(shape: shapes.BytesType, value: Any, field: str) -> Steps[bytes]:
    if not isinstance(value, bytes):
        value = yield from _from_base64(value, field)
    _check_length(shape, len(value), "bytes", field)
    return value


def _from_base64(text: object, field: str) -> Steps[bytes]:
    refusal = invalid(field, "must be a string in base64")
    if not isinstance(text, str):
        raise refusal
    pieces: list[bytes] = []
    for start in range(0, len(text), _CHARACTERS_PER_STEP):
        if start and text[start - 1] == "=":  # Padding belongs at the very end.
            raise refusal
        try:
            pieces.append(base64.b64decode(text[start : start + _CHARACTERS_PER_STEP], validate=True))
        except ValueError:
            raise refusal from None
        yield
    return b"".join(pieces)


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
        value = _BOOLEANS.get(value[:6].lower())
    if not isinstance(value, bool):
        raise invalid(field, "must be true or false")
    return value


def _choice(choices: tuple[object, ...], value: Any, field: str) -> object:
    for choice in choices:
        if value == choice or value == str(choice):
            return choice
    raise invalid(field, f"must be one of {', '.join(map(str, choices))}")
