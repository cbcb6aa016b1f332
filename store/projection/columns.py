"""The layout of a projection's tables, which hold one 64-bit integer in each cell."""

from enum import IntEnum
from hashlib import blake2b
from typing import Final, get_args

from ...schema.fields import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)
CONFIDENCE_SCALE = 2**60
ELSEWHERE = -1  # In place of a row number or a position: the memory is not among these.


class Column(IntEnum):
    """The columns of the table of memories."""

    SEQ = 0
    KNOWN_AT = 1
    VALID_FROM = 2
    VALID_TO = 3
    FACT = 4  # A hash of its space and its fact key, or 0.
    SESSION = 5
    FINGERPRINT = 6
    CLAIM = 7
    CONFIDENCE = 8
    FLAGS = 9
    SIZE = 10  # Of its stored content, in bytes.
    ID = 11  # A hash of its id, so that references to it can be joined as arrays.
    EARLIER = 12  # The ID of the memory that it copies or corrects, or 0.
    ORIGIN = 13  # The row at the start of its chain of corrections in this table; perhaps its own.
    CORRECTED = 14  # The ID of the memory that it corrects, or 0.


class EventColumn(IntEnum):
    """The columns of the tables of status changes and of outcomes."""

    TARGET = 0  # The row of the memory concerned, or ELSEWHERE if another ledger holds that memory.
    TARGET_ID = 1
    KNOWN_AT = 2
    SEQ = 3
    VALUE = 4  # A status change's code, or the bits of an outcome's float value (NaN once forgotten).


class Flag:
    """The bits of `Column.FLAGS`. They are plain integers, because arithmetic on an `IntFlag` is slow."""

    KIND_BITS: Final = 7  # The lowest three bits hold an index into KINDS.
    ERASED: Final = 8
    STORED_PENDING: Final = 16  # The memory had to wait for review when it was stored.
    HAS_PAYLOAD: Final = 32
    HAS_SYMBOLS: Final = 64
    HAS_VALID_FROM: Final = 128
    HAS_VALID_TO: Final = 256
    CORRECTION: Final = 512
    BY_PERSON_CORRECTION: Final = 1024  # A correction that a reviewer or an admin wrote.
    PASSAGE: Final = 2048


def stable_hash(data: bytes) -> int:
    """The same in every process, unlike `hash`. Never 0, which stands for "none", and safe to negate."""
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 1 or 1


def text_hash(text: str) -> int:
    return stable_hash(text.encode(errors="surrogatepass"))
