"""Validating JSON that no schema describes, such as a payload."""

import math
from typing import Any, cast

import msgspec

from ...schema import limits
from ...schema.errors import InvalidInput
from .errors import NOT_UNICODE, TOO_DEEP, invalid
from .incremental import Incremental
from .json import LargeMember, LazyJson
from .scanner import nesting_depth

_NOT_FINITE = "must hold only finite numbers, not NaN or Infinity"
_VALUES_PER_STEP = 4_000


def checked_json(value: object, field: str, depth: int = 0) -> Incremental[bytes]:
    """The value as compact JSON. Refuses one that could not be stored and returned exactly."""
    if not isinstance(value, LazyJson):
        text = _encoded(value, field)
        levels_left = limits.NESTING_DEPTH - depth
        if text.count(b"[") + text.count(b"{") > levels_left and nesting_depth(text) > levels_left:
            raise invalid(field, TOO_DEEP)
        if b"null" in text:  # msgspec encodes NaN and Infinity as null.
            yield from _check_finite(value, field)
        return text

    if depth == limits.NESTING_DEPTH:
        raise invalid(field, TOO_DEEP)
    pieces: list[bytes] = []
    size = 1
    for part in value.parts:
        if isinstance(part, LargeMember):
            member = msgspec.Raw((yield from checked_json(part.value, field, depth + 1)))
            text = _encoded(value.decoded(LargeMember(part.name, member)), field)
        else:
            text = yield from checked_json(value.decoded(part), field, depth)
        pieces.append(text[1:-1])
        size += len(text) - 1
        if size > limits.PAYLOAD_BYTES:
            raise _too_large(field)
        yield
    return value.enclosed(b",".join(pieces))


def _encoded(value: object, field: str) -> bytes:
    if isinstance(value, str) and len(value) > limits.PAYLOAD_BYTES:
        raise _too_large(field)
    try:
        text = msgspec.json.encode(value)
    except UnicodeEncodeError:
        raise invalid(field, NOT_UNICODE) from None
    except RecursionError:
        raise invalid(field, TOO_DEEP) from None
    if len(text) > limits.PAYLOAD_BYTES:
        raise _too_large(field)
    return text


def _too_large(field: str) -> InvalidInput:
    return invalid(field, f"must be at most {limits.PAYLOAD_BYTES:,} bytes as JSON")


def _check_finite(value: object, field: str) -> Incremental[None]:
    stack: list[Any] = [value]
    while stack:
        items = stack[-_VALUES_PER_STEP:]
        del stack[-_VALUES_PER_STEP:]
        for item in filter(None, items):
            if isinstance(item, float):
                if not math.isfinite(item):
                    raise invalid(field, _NOT_FINITE)
            elif isinstance(item, (dict, list)):
                container = cast("Any", item)
                stack.extend(container.values() if isinstance(item, dict) else container)
        yield
