"""The forms in which a company's name may be written."""

import re
from typing import NamedTuple

_LEGAL = {"inc", "corp", "corporation", "co", "company", "plc", "ltd", "the"}


class NameForm(NamedTuple):
    word: str
    words: tuple[str, ...]


def name_forms(name: str) -> list[NameForm]:
    words = tuple(name_key(name).split())
    return [NameForm(words[0], words)] if words else []


def name_key(name: str) -> str:
    return " ".join(word for word in re.findall(r"\w+", name.lower()) if word not in _LEGAL)
