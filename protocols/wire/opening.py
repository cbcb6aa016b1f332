"""Decoding as much of an `Outline` as is needed, within limits. Plain values pass through all of these."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ...schema import limits
from ...schema.errors import InvalidInput, MalformedRequest, TooLarge
from ...store.pacing import off_loop
from .json import as_list, as_object, invalid
from .outline import PIECE_BYTES, LargeMember, Outline, read
from .steps import Steps

T = TypeVar("T")


def is_object(value: object) -> bool:
    return value.is_object if isinstance(value, Outline) else isinstance(value, dict)


def items_of(value: object) -> Outline | list[Any] | None:
    """Something to count and iterate, if the value is a list."""
    return value if isinstance(value, Outline) and not value.is_object else as_list(value)


def members_of(value: object, field: str = "") -> Steps[dict[str, Any] | None]:
    """An object with named fields, such as a request; None for any other value. Large members stay closed."""
    if not (isinstance(value, Outline) and value.is_object):
        return as_object(value)
    if value.length > limits.FIELDS_PER_OBJECT:
        raise invalid(field, f"must have at most {limits.FIELDS_PER_OBJECT} fields, not {value.length:,}")
    members: dict[str, Any] = {}
    for part in value.parts:
        members |= value.decoded(part)
        yield
    return members


def whole(value: Any) -> Steps[Any]:
    """Decode all of it. The caller has checked its size."""
    if not isinstance(value, Outline):
        return value
    built: Any = {} if value.is_object else []
    add = built.update if value.is_object else built.extend
    for part in value.parts:
        if isinstance(part, LargeMember):
            add(value.decoded(LargeMember(part.name, (yield from whole(part.value)))))
        else:
            add(value.decoded(part))
        yield
    return built


def unwrapped(value: object, opening: str) -> Steps[Any]:
    """The list or object in a string that starts with `opening` and is JSON; any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(opening):
        try:
            return (yield from read(value))
        except (MalformedRequest, InvalidInput):
            pass
    return value


class Allowance:
    """How much of one request may be decoded whole, for code that cannot take it in pieces."""

    def __init__(self, what: str, values: int, size: int) -> None:
        self._refusal = f"{what} may hold {values:,} JSON values and {size // 2**20} MiB. Send less at once."
        self._values, self._size = values, size

    def admit(self, value: object) -> Steps[Any]:
        """The value decoded whole. Raises `TooLarge` once the allowance is used up."""
        for count, (values, size) in enumerate(_sizes(value), start=1):
            self._values -= values
            self._size -= size
            if self._values < 0 or self._size < 0:
                raise TooLarge(self._refusal)
            if count % 1_000 == 0:
                yield
        return (yield from whole(value))

    def admit_members(self, members: dict[str, Any]) -> Steps[None]:
        """For what `members_of` gave: decode its large members in place."""
        for name, member in members.items():
            yield from self.admit(name)
            members[name] = yield from self.admit(member)


def envelope_allowance() -> Allowance:
    """For what the MCP and A2A libraries see of a request, which they copy into models of their own."""
    return Allowance("Apart from its arguments, a request", limits.ENVELOPE_VALUES, limits.ENVELOPE_BYTES)


async def off_loop_if_large(value: object, work: Callable[..., T], *arguments: object) -> T:
    """For Python code that goes through a decoded value, and cannot pause."""
    weight = 0
    for values, size in _sizes(value):
        weight += 8 * values + size
        if weight > PIECE_BYTES:
            return await off_loop(work, *arguments)
    return work(*arguments)


def _sizes(value: object) -> Iterator[tuple[int, int]]:
    """A count of values and of characters for each thing inside."""
    unseen: list[Iterator[Any]] = [iter((value,))]
    while unseen:
        for item in unseen.pop():
            if isinstance(item, Outline):
                yield item.values, item.size
            elif (members := as_object(item)) is not None:
                unseen.append(iter(members.values()))
                yield 1, sum(map(len, members))
            else:
                if items := as_list(item):
                    unseen.append(iter(items))
                yield 1, len(item) if isinstance(item, str) else 0
