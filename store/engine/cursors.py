"""The opaque `next_cursor` of a listing, which keeps every page at the first page's basis."""

import base64
import binascii
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ...schema.basis import Basis, StatedBasis
from ...schema.errors import InvalidInput


class CursorState(Struct, array_like=True):
    """What a cursor holds: the first page's basis, and the sort key of the last item shown."""

    basis: StatedBasis
    after: list[Annotated[int, Meta(gt=-(2**63), le=2**63 - 1)] | float | str]


def write_cursor(basis: Basis | None, after: list[Any]) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode((basis or {}, after))).decode().rstrip("=")


def read_cursor(cursor: str) -> CursorState:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(cursor + "=="), type=CursorState)
    except (binascii.Error, ValueError, msgspec.MsgspecError):
        raise bad_cursor() from None


def bad_cursor() -> InvalidInput:
    return InvalidInput("cursor is not the next_cursor of this listing. Start without it.", field="cursor")


def cursor_key(cursor: str | None, shape: Any) -> Any:
    """The sort key in a cursor, as a tuple of the given type."""
    try:
        return None if cursor is None else msgspec.convert(read_cursor(cursor).after, shape)
    except msgspec.ValidationError:
        raise bad_cursor() from None
