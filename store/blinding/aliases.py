"""The aliases of one blind run."""

import hmac
import re
from collections.abc import Iterable
from typing import Self

from ..pacing import paced

# No vowels, so that no word is spelt by chance; no 0 or 1, so that no year is.
_ALPHABET = "BCDFGHJKLMNPQRSTVWXZ23456789"
_LENGTH = 6
ALIAS = re.compile(rf"(?<![A-Za-z0-9])(?i:CO_[{_ALPHABET}]{{{_LENGTH}}})(?![A-Za-z0-9])")


class Aliases:
    """An alias stands for an instrument's id, or for the ticker word of a symbol that the master lacks."""

    def __init__(self, blind_key: str) -> None:
        self._key = blind_key.encode()
        self._by_id: dict[str, str] = {}
        self._by_alias: dict[str, str] = {}

    @classmethod
    async def of(cls, blind_key: str, instrument_ids: Iterable[str]) -> Self:
        aliases = cls(blind_key)
        async for instrument_id in paced(instrument_ids):
            aliases.add(instrument_id)
        return aliases

    def add(self, instrument_id: str) -> None:
        attempt = instrument_id
        while instrument_id not in self._by_id:
            if (alias := f"CO_{self.code(attempt)}") not in self._by_alias:
                self._by_id[instrument_id], self._by_alias[alias] = alias, instrument_id
            attempt += "\0"

    def __getitem__(self, instrument_id: str) -> str:
        return self._by_id.get(instrument_id) or f"CO_{self.code(instrument_id)}"

    def meaning(self, alias: str) -> str | None:
        return self._by_alias.get(alias.strip().removeprefix("$").upper())

    def code(self, text: str) -> str:
        digest = hmac.digest(self._key, text.encode(errors="replace"), "sha256")
        return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:_LENGTH])
