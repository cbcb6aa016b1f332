"""Large and awkward values."""

import numpy as np
from msgspec import Raw

from finagent_memory.schema import limits

_SENTENCES = 200

_random = np.random.default_rng(0)


def words(characters):
    """Random words of six letters, so that nearly every one is new to the index."""
    letters = _random.integers(ord("a"), ord("z") + 1, characters, dtype=np.uint8)
    letters[6:-1:7] = ord(" ")
    return letters.tobytes().decode()


def sentence(number):
    """One of a few short texts. The service caches their vectors, so storing thousands spares the model."""
    return f"Acme's revenue rose {number % _SENTENCES}% in the quarter"


def prose(characters):
    """Paragraphs of sentences with names, figures and URLs: what compression must keep."""
    sentences = (
        f"{words(6).title()} {words(27)} rose {number % 97}.5% to ${number:,} million."
        + (" " if number % 5 else f" See https://ir.example/{number}\n\n")
        for number in range(characters // 60 + 1)
    )
    return "".join(sentences)[:characters]


def combining_marks(characters):
    """Marks of two classes in turn, which Unicode normalisation must sort."""
    return ("a" + "\u0316\u0301" * (characters // 2))[:characters]


def repeated(piece, characters):
    return (piece * characters)[:characters]


def labels(count, characters=limits.LABEL_CHARS):
    return [words(characters) for _ in range(count)]


def random_bytes(count):
    return _random.bytes(count)


def json_object(size):
    """An object of one string, whose compact JSON has this many bytes."""
    return {"text": words(max(1, size - len('{"text":""}')))}


def empty_objects(size):
    """A list of `{}` whose JSON has at most this many bytes. Parsed, it takes over twenty times as many."""
    return Raw(b"[{}" + b",{}" * ((size - 4) // 3) + b"]")


def many_keys(size):
    """An object of small members, whose compact JSON has at most this many bytes."""
    return {f"k{number:06}": 1 for number in range(max(1, (size - 1) // len('"k000000":1,')))}


def nested(depth):
    return Raw(b"[" * depth + b"]" * depth)
