"""JSON values: parsing a small text, and decoding a large one (`LazyJson`) only as far as needed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import msgspec

from ...schema import limits
from ...schema.errors import MalformedRequest, TooLarge
from .errors import TOO_DEEP, invalid
from .incremental import Incremental


class LargeMember(NamedTuple):
    name: str  # Empty in a list.
    value: Any  # It may be a `LazyJson` itself.


@dataclass(eq=False, slots=True)
class LazyJson:
    """A large list or object whose syntax has been checked, but which has not been decoded.

    Each part is one large member, or the JSON text of several consecutive small ones.
    """

    brackets: bytes
    parts: list[LargeMember | memoryview] = field(default_factory=list[LargeMember | memoryview])
    length: int = 0
    values: int = 1  # At all levels. An empty list or object may count twice.
    size: int = 0  # In bytes, as it was sent.

    @property
    def is_object(self) -> bool:
        return self.brackets == b"{}"

    def decoded(self, part: LargeMember | memoryview) -> Any:
        """A list or dict of this part's members."""
        if isinstance(part, LargeMember):
            return {part.name: part.value} if self.is_object else [part.value]
        return parse(self.enclosed(part))

    def enclosed(self, members: bytes | memoryview) -> bytes:
        return b"".join((self.brackets[:1], members, self.brackets[1:]))

    def __iter__(self) -> Iterator[Any]:
        for part in self.parts:
            yield from self.decoded(part)

    def __len__(self) -> int:
        return self.length


def parse(text: bytes | str) -> Any:
    """Decode a small text; `scanner.parse_lazily` takes any size. Raises `MalformedRequest`.

    msgspec is faster, so the standard parser runs only on what msgspec rejects. It gives the line and column
    of a syntax error, and accepts NaN and lone surrogates, so that validation can name their field.
    """
    try:
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, UnicodeError):
            return json.loads(text)
    except RecursionError:
        raise invalid("", TOO_DEEP) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise MalformedRequest(f"The request is not valid JSON: the error is at {place}.") from None
    except ValueError:
        raise MalformedRequest("The request must be JSON in UTF-8, with numbers of a usual size.") from None


def as_object(value: object) -> dict[str, Any] | None:
    return cast("dict[str, Any]", value) if isinstance(value, dict) else None


def as_list(value: object) -> list[Any] | None:
    return cast("list[Any]", value) if isinstance(value, list) else None


def is_object(value: object) -> bool:
    return value.is_object if isinstance(value, LazyJson) else isinstance(value, dict)


def items_of(value: object) -> LazyJson | list[Any] | None:
    """The value if it is a list, decoded or not; otherwise None."""
    return value if isinstance(value, LazyJson) and not value.is_object else as_list(value)


def members_of(value: object, field: str = "") -> Incremental[dict[str, Any] | None]:
    """An object's fields, with the large ones still lazy. None if the value is not an object."""
    if not (isinstance(value, LazyJson) and value.is_object):
        return as_object(value)
    if value.length > limits.FIELDS_PER_OBJECT:
        raise invalid(field, f"must have at most {limits.FIELDS_PER_OBJECT} fields, not {value.length:,}")
    members: dict[str, Any] = {}
    for part in value.parts:
        members |= value.decoded(part)
        yield
    return members


def decode_fully(value: Any) -> Incremental[Any]:
    """Decode a value at every level. The caller must have checked its size."""
    if not isinstance(value, LazyJson):
        return value
    built: Any = {} if value.is_object else []
    add = built.update if value.is_object else built.extend
    for part in value.parts:
        if isinstance(part, LargeMember):
            add(value.decoded(LargeMember(part.name, (yield from decode_fully(part.value)))))
        else:
            add(value.decoded(part))
        yield
    return built


class DecodeBudget:
    """A limit on how much of one request is fully decoded, for code that cannot work on `LazyJson`."""

    def __init__(self, what: str, values: int, size: int) -> None:
        self._refusal = f"{what} may hold {values:,} JSON values and {size // 2**20} MiB. Send less at once."
        self._values, self._size = values, size

    def decode(self, value: object) -> Incremental[Any]:
        """The fully decoded value. Raises `TooLarge` once the budget is used up."""
        for count, (values, size) in enumerate(value_sizes(value), start=1):
            self._values -= values
            self._size -= size
            if self._values < 0 or self._size < 0:
                raise TooLarge(self._refusal)
            if count % 1_000 == 0:
                yield
        return (yield from decode_fully(value))

    def decode_members(self, members: dict[str, Any]) -> Incremental[None]:
        """Fully decode the result of `members_of`, in place."""
        for name, member in members.items():
            yield from self.decode(name)
            members[name] = yield from self.decode(member)


def envelope_budget() -> DecodeBudget:
    """For the part of a request that the MCP or A2A SDK sees, and copies into its own models."""
    return DecodeBudget("Apart from its arguments, a request", limits.ENVELOPE_VALUES, limits.ENVELOPE_BYTES)


def value_sizes(value: object) -> Iterator[tuple[int, int]]:
    """Walk a value, and yield the number of JSON values and of characters in each element."""
    stack: list[Iterator[Any]] = [iter((value,))]
    while stack:
        for item in stack.pop():
            if isinstance(item, LazyJson):
                yield item.values, item.size
            elif (members := as_object(item)) is not None:
                stack.append(iter(members.values()))
                yield 1, sum(map(len, members))
            else:
                if items := as_list(item):
                    stack.append(iter(items))
                yield 1, len(item) if isinstance(item, str) else 0
