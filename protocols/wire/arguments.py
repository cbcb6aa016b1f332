"""Validating arguments as a request. Every protocol uses this, so bad input gets the same error on each.

Query strings, LLMs and protobuf all change JSON's types. What is unambiguous is accepted: "5" and 5.0 for 5,
one value for a list, JSON text for a list or an object, and null for an absent field.
"""

import base64
import difflib
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec import inspect as shapes

from ...schema import limits
from ...schema.fields import NOT_BLANK, PRINTABLE
from ...schema.memories import NewMemory
from .errors import NOT_UNICODE, invalid
from .free_json import checked_json
from .incremental import Incremental, run_now
from .json import DecodeBudget, decode_fully, is_object, items_of, members_of
from .scanner import parse_json_string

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


# Takes an object's type, its members and the prefix of their names in errors. Gives the members to decode.
BlankRule = Callable[[type[Struct], Mapping[str, Any], str], Mapping[str, Any]]


class DecodeOptions(NamedTuple):
    raw_payloads: bool = False  # A new memory's payload stays compact JSON, in a `msgspec.Raw`.
    payloads_may_be_text: bool = False  # A string that holds a JSON object stands for that object.
    blank_rule: BlankRule | None = None  # Without one, a blank is a value like any other.
    # For free-form JSON, which may take twenty times its size once decoded.
    budget: DecodeBudget | None = None


def decode(kind: type[S], arguments: Mapping[str, Any]) -> S:
    """Raises `InvalidInput`, which names the field and never repeats its value."""
    return run_now(decode_incrementally(kind, arguments))


def decode_incrementally(
    kind: type[S], arguments: Mapping[str, Any], options: DecodeOptions | None = None
) -> Incremental[S]:
    """`decode` in steps, for arguments that may be large. Any of them may be a `LazyJson`."""
    options = options or DecodeOptions()
    if values := getattr(kind, "free_json_values", None):
        options = options._replace(
            budget=DecodeBudget("This request's free-form JSON", values, limits.BODY_BYTES)
        )
    return _struct(kind, arguments, "", options)


@cache
def fields_of(kind: type[Struct]) -> dict[str, shapes.Type]:
    """Each field's type by its name on the wire, without its description or its `| None`."""
    return {field.encode_name: unwrap(field.type) for field in _shape(kind).fields}


@cache
def _shape(kind: type[Struct]) -> shapes.StructType:
    shape = shapes.type_info(kind)
    if not isinstance(shape, shapes.StructType):
        raise TypeError(f"{kind} is not a msgspec Struct")
    return shape


@cache
def required_fields(kind: type[Struct]) -> list[str]:
    return [field.encode_name for field in _shape(kind).fields if field.required]


def unwrap(shape: shapes.Type) -> shapes.Type:
    """The type without its description or its `| None`."""
    if isinstance(shape, shapes.Metadata):
        return unwrap(shape.type)
    if isinstance(shape, shapes.UnionType):
        choices = [choice for choice in shape.types if not isinstance(choice, shapes.NoneType)]
        if len(choices) == 1:
            return unwrap(choices[0])
    return shape


def _value(shape: shapes.Type, value: Any, field: str, options: DecodeOptions) -> Incremental[Any]:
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
            return (yield from _list(shape, value, field, options))
        case shapes.StructType():
            members = yield from members_of((yield from _object(value, field)), field)
            return (yield from _struct(shape.cls, members or {}, field, options))
        case shapes.BytesType():
            return (yield from _bytes(shape, value, field))
        case shapes.DictType():
            value = yield from _object(value, field)
        case _:
            pass
    yield from checked_json(value, field)
    return (yield from options.budget.decode(value) if options.budget else decode_fully(value))


def _struct(kind: type[S], given: Mapping[str, Any], parent: str, options: DecodeOptions) -> Incremental[S]:
    fields = fields_of(kind)
    prefix = f"{parent}." if parent else ""
    if options.blank_rule:
        given = options.blank_rule(kind, given, prefix)
    checked: dict[str, Any] = {}
    for name, value in given.items():
        if name in fields:
            if value is None:
                continue
            if name == "payload" and issubclass(kind, NewMemory):
                checked[name] = yield from _payload(value, prefix + name, options)
            else:
                checked[name] = yield from _value(fields[name], value, prefix + name, options)
        elif _shape(kind).forbid_unknown_fields:
            if not _QUOTABLE_NAME.fullmatch(name):
                raise invalid(parent, "has an unknown field")
            nearest = difflib.get_close_matches(name, fields, n=1, cutoff=0.7)
            advice = f"use {nearest[0]}" if nearest else "leave it out"
            raise invalid(prefix + name, f"is not a known field: {advice}")
    for name in required_fields(kind):
        if name not in checked:
            raise invalid(prefix + name, "is required")
    try:
        return msgspec.convert(checked, kind)
    except msgspec.ValidationError as error:
        # Only types that `_value` leaves to msgspec get here, such as an extension's dates and enums.
        found = re.search(r" - at `\$\.([^`]+)`$", str(error))
        field = prefix + found[1] if found else parent
        raise invalid(field, "is not valid: see its schema in /openapi.json") from None


def _payload(value: Any, field: str, options: DecodeOptions) -> Incremental[Any]:
    if options.payloads_may_be_text:
        value = yield from parse_json_string(value, "{")
    text = yield from checked_json(value, field)
    return msgspec.Raw(text) if options.raw_payloads else (yield from decode_fully(value))


def _object(value: Any, field: str) -> Incremental[Any]:
    value = yield from parse_json_string(value, "{")
    if not is_object(value):
        raise invalid(field, "must be a JSON object")
    return value


def _list(shape: shapes.ListType, value: Any, field: str, options: DecodeOptions) -> Incremental[list[Any]]:
    items = items_of((yield from parse_json_string(value, "[")))
    if items is None:
        items = [value]
    _check_length(shape, len(items), "items", field)
    item_shape = unwrap(shape.item_type)
    if len(items) > limits.STRINGS_PER_LIST and isinstance(item_shape, shapes.StrType | shapes.LiteralType):
        raise invalid(field, f"must have at most {limits.STRINGS_PER_LIST:,} items, not {len(items):,}")
    nullable = isinstance(shape.item_type, shapes.UnionType) and shape.item_type.includes_none
    are_strings = isinstance(item_shape, shapes.StrType)
    checked: list[Any] = []
    for index, item in enumerate(items):
        if item is None and nullable:
            checked.append(None)
        else:
            checked.append((yield from _value(item_shape, item, f"{field}[{index}]", options)))
        if not are_strings or index % 64 == 63:  # Strings are quick to check, so pause less often.
            yield
    return checked


def _text(shape: shapes.StrType, value: Any, field: str) -> Incremental[str]:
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


def _bytes(shape: shapes.BytesType, value: Any, field: str) -> Incremental[bytes]:
    if not isinstance(value, bytes):
        value = yield from _from_base64(value, field)
    _check_length(shape, len(value), "bytes", field)
    return value


def _from_base64(text: object, field: str) -> Incremental[bytes]:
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
    is_integer = isinstance(shape, shapes.IntType)
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        value = int(value) if _WHOLE.fullmatch(value) else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise invalid(field, "must be a whole number" if is_integer else "must be a number")
    if isinstance(value, float):
        if not math.isfinite(value):
            raise invalid(field, "must be a finite number")
        if is_integer and not value.is_integer():
            raise invalid(field, "must be a whole number")
    for name, holds, words in _BOUNDS:
        bound = getattr(shape, name)
        if bound is not None and not holds(value, bound):
            raise invalid(field, f"must be {words} {bound:,.15g}")
    return int(value) if is_integer else value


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
