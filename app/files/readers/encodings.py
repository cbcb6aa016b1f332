"""The encoding of a text, as chardet detects it."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, filterfalse, islice
from pathlib import Path

from ....client.importing.rows import FileError, Layout

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Given every encoding to choose from, chardet garbles a third of short Windows-1252 files. The others here
# are candidates only so that such a file is not taken for Windows-1252. The user confirms with --encoding.
_OLDER = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949", "big5hkscs")
# Windows-1250 is the rarer, and chardet scores it about as high as 1252 for many Western words.
_CENTRAL_EUROPEAN_ODDS = 0.6
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
_BLOCK_BYTES = 256
_SAMPLE_BLOCKS = 1_000
_ADVICE = (
    "Save the file as UTF-8, or name its encoding with --encoding (such as cp1252, cp1250, gbk or shift_jis)."
)


def detect(data: bytes, candidates: Sequence[str]) -> str:
    import chardet  # Imported late, to keep `--help` quick.

    found = chardet.detect(data, include_encodings=candidates, no_match_encoding="utf-8", compat_names=False)
    return found["encoding"] or "utf-8"  # chardet names none for a text with many control characters.


def find_encoding(path: Path, stated: str | None, layout: Layout) -> str:
    """An encoding in which the whole file decodes. Raises `FileError`."""
    encoding = _codec(stated) if stated else _detected(_sample(path))
    if line := _first_undecodable_line(path, encoding):
        raise FileError(f"Line {line} is not valid {encoding.removesuffix('-sig').upper()}. {_ADVICE}")
    if not stated and encoding == "cp1252":
        layout.notes.append("Read as Windows-1252. If accents look wrong, give --encoding.")
    return encoding


def _detected(sample: bytes) -> str:
    if (encoding := detect(sample, UNICODE + _OLDER)) in UNICODE:
        return encoding
    # English text and numbers around a few accented words mislead chardet, so it judges those words alone.
    words = list(filterfalse(bytes.isascii, _WORD.findall(sample)))
    encoding = _likeliest(b" ".join(words))
    for word in words:
        western, other = word.decode("cp1252", "replace"), word.decode(encoding, "replace")
        if western != other and len(word) > 2:  # A shorter one is a sign, such as that of pounds.
            readings = f"{encoding} ({other[:30]!r}) or cp1252 ({western[:30]!r})"
            raise FileError(f"It is not UTF-8, and may be {readings}. {_ADVICE}")
    return "cp1252"


def _likeliest(words: bytes) -> str:
    import chardet

    found = chardet.detect_all(
        words, ignore_threshold=True, include_encodings=UNICODE + _OLDER, compat_names=False
    )
    scores = {one["encoding"] or "utf-8": one["confidence"] for one in found}
    scores["cp1250"] = scores.get("cp1250", 0) * _CENTRAL_EUROPEAN_ODDS
    return max(scores, key=scores.__getitem__)


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise FileError(f"--encoding {name} is unknown. Try utf-8, cp1252, gbk or shift_jis.") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _blocks(path: Path, size: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, size), b"")


def _sample(path: Path) -> bytes:
    """The file's start and its non-ASCII parts. chardet reads 200 kB, and the first accent may come later."""
    blocks = _blocks(path, _BLOCK_BYTES)
    return b"".join(chain(islice(blocks, 1), islice(filterfalse(bytes.isascii, blocks), _SAMPLE_BLOCKS)))


def _first_undecodable_line(path: Path, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for block in _blocks(path, 1 << 16):
            line += decoder.decode(block).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None
