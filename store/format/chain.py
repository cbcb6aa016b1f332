"""The hash chain that seals each ledger."""

import hashlib
import secrets
from typing import NamedTuple

from .events import Header, Record, encode
from .names import GOVERNING_SHELVES

_SLICE_CHARS = 2**18


class Head(NamedTuple):
    seq: int
    hash: str
    recorded_at: int
    governed_at: int  # The seq of the last event on a governing shelf. Other ledgers' commits check it.

    def after(self, record: Record) -> "Head":
        header = record.header
        governed_at = header.seq if header.shelf in GOVERNING_SHELVES else self.governed_at
        return Head(header.seq, record.hash, header.recorded_at, governed_at)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def genesis(ledger: str) -> Head:
    return Head(0, sha256(ledger), 0, 0)


def link(previous_hash: str, sealed: str) -> str:
    return sha256(previous_hash + sealed)


def digest(salt: str, content: str) -> str:
    """Hashes in slices, so that large content is not copied whole and other threads can run meanwhile."""
    hashed = hashlib.sha256(salt.encode())
    for start in range(0, len(content), _SLICE_CHARS):
        hashed.update(content[start : start + _SLICE_CHARS].encode())
    return hashed.hexdigest()


def seal(previous: Head, header: Header, content: str | None, vector: bytes | None) -> Record:
    """Put the content's digest in the header, and chain the header to the previous event."""
    salt = None
    if content is not None:
        # Once the salt is erased, the digest cannot confirm a guess at the content.
        salt = secrets.token_hex(16)
        header.digest = digest(salt, content)
    sealed = encode(header)
    return Record(header, content, vector, sealed=sealed, hash=link(previous.hash, sealed), salt=salt)
