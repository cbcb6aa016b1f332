# pyright: reportMissingTypeStubs=false
"""The lines of a PDF's page: where they are, how they are set, and the order in which to read them."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import copysign, hypot
from typing import Any, NamedTuple

import pypdfium2.raw

from ..blocks import Block, Style, clean
from ..unwrapping import BREAK, Line, classify

pdfium: Any = pypdfium2.raw

_LINE = re.compile(rf"[^\s{BREAK}][^\r{BREAK}]*{BREAK}?")
_WORD = re.compile(r"\S+")
_LETTER = re.compile(r"[^\W\d_]")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_BOLD = re.compile(r"bold|black|heavy|demi|[-,]bd", re.I)
_ITALIC = re.compile(r"italic|oblique|[-,]it\b", re.I)
_NAMELESS = re.compile(r"(?:[FT]T?\d+(?:_\d+)?)?")
_MOST_RUNS = 200
_SAMPLES = 7
_SAME_LINE = 4  # In points. Text that is less far above or below is on the same line.
_FOOTER = 60  # Its height, in points.


class Font(NamedTuple):
    name: str
    size: float


class PrintedLine(NamedTuple):
    text: str
    width: float
    y: float  # From the foot of the page.
    fonts: tuple[Font, ...]  # Near its start, middle and end. Asking for every character would be slow.


class _Characters:
    """The text of a page, and what pdfium knows of the character at an index of it."""

    def __init__(self, textpage: Any) -> None:
        self._page = textpage.raw
        # pdfium counts in UTF-16.
        self.text: str = _ASTRAL.sub(_surrogates, textpage.get_text_range(errors="replace"))
        self._aligned = len(self.text) == textpage.count_chars()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._name, self._matrix = ctypes.create_string_buffer(128), pdfium.FS_MATRIX()
        self._cos, self._sin = self._direction()
        _, _, width, height = textpage.page.get_mediabox()
        self._foot: float = width * (self._sin > 0) + height * (self._cos < 0)

    def _direction(self) -> tuple[int, int]:
        """The cosine and sine of the right angle at which most of the text runs."""
        votes: Counter[tuple[int, int]] = Counter()
        for start in range(0, len(self.text), len(self.text) // _SAMPLES + 1):
            if letter := _LETTER.search(self.text, start):
                pdfium.FPDFText_GetMatrix(self._page, self._index(letter.start()), self._matrix)
                across, up = self._matrix.a, self._matrix.b
                votes[
                    (0, int(copysign(1, up))) if abs(up) > abs(across) else (int(copysign(1, across)), 0)
                ] += 1
        return max(votes, key=votes.__getitem__, default=(1, 0))

    def origin(self, at: int) -> tuple[float, float]:
        """On the page as it is held for reading, which for a wide table may be sideways."""
        pdfium.FPDFText_GetCharOrigin(self._page, self._index(at), self._x, self._y)
        x, y = self._x.value, self._y.value
        return x * self._cos + y * self._sin, self._foot + y * self._cos - x * self._sin

    def font(self, at: int) -> Font:
        index = self._index(at)
        self._name.value = b""
        pdfium.FPDFText_GetFontInfo(self._page, index, self._name, len(self._name), None)
        pdfium.FPDFText_GetMatrix(self._page, index, self._matrix)
        size = pdfium.FPDFText_GetFontSize(self._page, index) * hypot(self._matrix.c, self._matrix.d)
        return Font(self._name.value.decode("latin-1").rpartition("+")[2], round(abs(size), 1))

    def _index(self, at: int) -> int:
        return at if self._aligned else pdfium.FPDFText_GetCharIndexFromTextIndex(self._page, at)


def _surrogates(found: re.Match[str]) -> str:
    high, low = divmod(ord(found[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def printed_lines(textpage: Any) -> list[PrintedLine]:
    characters = _Characters(textpage)
    lines = [
        line
        for found in _LINE.finditer(characters.text)
        for line in _lines_between(characters, found.start(), found.start() + len(found[0].rstrip()))
    ]
    return _in_reading_order(lines)


def _lines_between(characters: _Characters, start: int, end: int) -> Iterator[PrintedLine]:
    """pdfium sometimes runs several lines together. They are parted where the text returns to the left."""
    if abs(characters.origin(start)[1] - characters.origin(end - 1)[1]) > _SAME_LINE:
        words = [
            (word, characters.origin(word.start())) for word in _WORD.finditer(characters.text, start, end)
        ]
        for (word, (x, y)), (following, (next_x, next_y)) in pairwise(words):
            if next_x < x + 1 and next_y < y - _SAME_LINE and abs(next_x - x) > 0.01:
                yield from _line(characters, start, word.end())
                start = following.start()
    yield from _line(characters, start, end)


def _line(characters: _Characters, start: int, end: int) -> Iterator[PrintedLine]:
    if text := clean(characters.text[start:end]):
        (left, y), (right, _) = characters.origin(start), characters.origin(end - 1)
        letters = (
            _LETTER.search(characters.text, at, end)
            for at in (start, (start + end) // 2, max(start, end - 5))
        )
        fonts = tuple(characters.font(letter.start()) for letter in letters if letter)
        yield PrintedLine(text, right - left, y, fonts or (characters.font(start),))


def _in_reading_order(lines: Sequence[PrintedLine]) -> list[PrintedLine]:
    """Move what was drawn out of turn, such as a title, to where it is printed. Columns stay apart."""
    runs: list[list[PrintedLine]] = []
    for line in lines:
        if not runs or not -_SAME_LINE < runs[-1][-1].y - line.y < 100:
            runs.append([])
        runs[-1].append(line)
    if len(runs) > _MOST_RUNS:
        return list(lines)
    ordered: list[PrintedLine] = []
    for run in runs:
        at = _place_of(run, ordered)
        ordered[at:at] = run
    return ordered


def _place_of(run: Sequence[PrintedLine], ordered: Sequence[PrintedLine]) -> int:
    top, bottom = run[0].y, run[-1].y
    if not any(bottom - _SAME_LINE < line.y < top + _SAME_LINE for line in ordered):
        return next((at for at, line in enumerate(ordered) if line.y < top), len(ordered))
    if top <= _FOOTER:
        return len(ordered)
    # A column goes after the one beside it, but before a footer that was drawn first.
    return max((at + 1 for at, line in enumerate(ordered) if line.y > _FOOTER), default=0)


def blocks_of(pages: Sequence[Sequence[PrintedLine]]) -> list[Block]:
    usage: Counter[Font] = Counter()
    for page in pages:
        for line in page:
            usage[line.fonts[-1]] += len(line.text)
    body = max(usage, key=usage.__getitem__, default=Font("", 0))
    return [block for number, page in enumerate(pages, 1) for block in classify(_spaced(page, number, body))]


def _spaced(page: Sequence[PrintedLine], number: int, body: Font) -> list[Line]:
    gaps = [above.y - line.y for above, line in pairwise(page)]
    steps = sorted(gap for gap in gaps if gap > _SAME_LINE)
    leading = steps[len(steps) // 4] if steps else 0
    # An exhibit may be set larger than the filing throughout.
    sizes = sorted(line.fonts[-1].size for line in page if len(line.text) > 60)
    body = body._replace(size=max(body.size, sizes[len(sizes) // 2] if sizes else 0))
    return [
        Line(
            Block(line.text, number, style=_style(line, body)),
            line.width,
            spaced=not -_SAME_LINE < gap < max(1.3 * leading, 1.35 * line.fonts[0].size),
        )
        for line, gap in zip(page, [0, *gaps], strict=False)
    ]


def _style(line: PrintedLine, body: Font) -> Style:
    size = min(font.size for font in line.fonts)
    # Where fonts have no telling names, any but the body's is taken for bold.
    bold = all(
        _BOLD.search(name) or (name != body.name and _NAMELESS.fullmatch(name)) for name, _ in line.fonts
    )
    italic = all(_ITALIC.search(font.name) for font in line.fonts)
    larger = round(size) if size > body.size * 1.08 else 0
    return Style(larger, bold, line.text.isupper() and len(line.text) > 4, upright=not italic)
