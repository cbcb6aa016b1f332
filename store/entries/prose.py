"""Rules that pick out the informative parts of a fetched page or a message, without a model."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from ..search.text import NUMBER, plain_number

URL = re.compile(r"https?://[^\s<>\"')\]]*[^\s<>\"')\].,;:!?]")

# A call to `re` or `str` keeps the interpreter lock until it returns, so long texts are processed in parts.
_BLOCK_CHARS = 100_000
_SENTENCE_CHARS = 5_000
_PASSAGE_CHARS = 2_000
_SHORT_PASSAGE_CHARS = 200
_CAPTION_CHARS = 200
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "Jun", "Jul", "Aug", "Sep", "Sept", "Oct", "Nov", "Dec")
_ABBREVIATIONS = ("Inc", "Corp", "Co", "Ltd", "No", "Mr", "Ms", "Dr", "vs", "approx", "Rs", *_MONTHS)
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Za-z]\.)"
    + "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS)
    + r" (?=[A-Z\"\u201c$])|(?<=[\u3002\uff01\uff1f])"
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n")
_CELLS = re.compile(r"[|\t\u00b7\u2022\u203a\u00bb]| [>/] ")
_DIGIT = re.compile(r"\d")
_AMOUNT = re.compile(r"[$\u20ac\u00a3\u00a5\u20b9] ?\d|\d ?(%|percent|[mb]illion|bn\b|bps\b)|\d[.,]\d")
_NAME = re.compile(
    r"(?<=[\w,;] )[A-Z][A-Za-z&]+|\b[A-Z]{2,}\b|^(?!(?:The|This|These|That|It|Its|We|An|In|Our|There|They|As"
    r"|For|If|Here|Sure|Let|You|Your|Please|Yes|No|Such|However|Also|When|While)\b)[A-Z][A-Za-z&]+"
)
_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z&]+")
_UNITS = re.compile(r"(?i)\b(thousands|millions|billions|per share|percent)\b")
_REFERS_BACK = re.compile(r"(It|Its|They|Their|This|That|These|Those|The (company|firm|group|stock))\b")
# A web page's navigation and notices. A phrase that a report might also use matches only at the start of a
# sentence, or on its own.
_BOILERPLATE = re.compile(
    r"(?i)\b(skip to (main )?(content|navigation)|(we|site|website) uses? cookies|accept (all )?cookies"
    r"|cookie (policy|settings|preferences)|all rights reserved|subscribe (now|today|to our)|click here"
    r"|enable javascript)\b|\u00a9|^page \d+ of \d+$"
    r"|^\W*(please )?(back to top|follow us|share this|subscribe for|sign up for|(sign|log) ?in to)\b"
    r"|^(\W*\b(home|menu|search|sign (in|up)|log ?(in|out)|subscribe|advertisement|sponsored|read more|next"
    r"|previous|share|print|close|contact( us)?|about( us)?|loading|privacy policy"
    r"|terms (of (use|service)|and conditions))\b){1,12}\W*$"
)
_FAILURE = re.compile(
    r"(?i)(^\W*|[:,] |returned )no (search |relevant |matching )?results|\b(no results (were )?found"
    r"|(search|fetch|scrape|scraping) (has )?(failed|timed out|returned no)|^request (failed|timed out)"
    r"|failed to (fetch|load|retrieve|scrape|search)|did not match any"
    r"|(error|http|status)\W{1,3}[45]\d\d\b|[45]\d\d\W{1,3}(page )?(not found|forbidden|error|bad gateway)"
    r"|page not found|^access denied|too many requests|rate limit exceeded"
    r"|I (could not|couldn't|was unable to|am unable to) (find|fetch|access|retrieve))"
)
_PLEASANTRY = re.compile(
    r"(?i)(\W*\b(ok(ay)?|thanks?( you)?|great|sure|yes|no|hi|hello|got it|please|go on|continue)\b)+\W*"
)
_FIGURE = re.compile(
    rf"(?i)(?P<number>{NUMBER})"
    r"(?: ?(?P<unit>%|(?:percent|thousand|[mb]illion|trillion|bps|basis points|k|mm?|mn|bn?|tn?)\b))?"
)
_UNIT_NAMES = {
    spelling: spellings[0]
    for spellings in (
        ("%", "percent"),
        ("thousand", "k"),
        ("million", "m", "mm", "mn"),
        ("billion", "b", "bn"),
        ("trillion", "t", "tn"),
        ("basis points", "bps"),
    )
    for spelling in spellings
}
_LIST_NUMBER = re.compile(r"(?m)^ *\d{1,2}[.)] ")


def key_lines(text: str, *, is_request: bool = False) -> list[str]:
    """The sentences and table rows that hold a figure, a name or a URL.

    Each stays whole, so a figure keeps its unit and its subject. With `is_request`, the text is a user's
    message, and everything but pleasantries is kept.
    """
    raw_lines = (line for block in _blocks(text) for line in block.splitlines())
    lines = (" ".join(line.replace("\t", " | ").split()) for line in raw_lines)
    kept: list[str] = []
    for line, following in pairwise(chain(filter(None, lines), [""])):
        is_caption = len(line) <= _CAPTION_CHARS and bool(_DIGIT.search(following))
        if _is_menu(line) and not (is_request or (is_caption and " | " in following)):
            continue
        skipped = None
        for sentence in _sentences(line):
            if _is_pleasantry(sentence) if is_request else _is_noise(sentence):
                continue
            if is_request or _is_informative(sentence) or (is_caption and sentence == line):
                kept += [skipped, sentence] if skipped and _REFERS_BACK.match(sentence) else [sentence]
                skipped = None
            else:
                skipped = sentence
    return kept


def is_commentary(line: str, following: str) -> bool:
    """Whether a key line is a sentence with no figure or URL, on which the next line does not depend."""
    is_needed = " | " in line or " | " in following or _REFERS_BACK.match(following)
    return line.endswith(".") and not (is_needed or any(each.search(line) for each in (_DIGIT, URL, _UNITS)))


def capitalised(text: str) -> set[str]:
    return set(_CAPITALISED.findall(text))


def is_boilerplate(text: str) -> bool:
    """Whether the text is only navigation, notices and error messages."""
    lines = map(str.strip, text.splitlines())
    return all(_is_menu(line) or all(map(_is_noise, _sentences(line))) for line in lines)


def passages(text: str) -> list[tuple[int, int]]:
    """The start and end of each paragraph or table. A heading joins what follows it."""
    spans: list[tuple[int, int]] = []
    start = 0
    for stop in chain(_paragraph_ends(text), [len(text)]):
        if stop - start >= _SHORT_PASSAGE_CHARS or stop == len(text):
            spans += cuts(text, _PASSAGE_CHARS, start, stop)
            start = stop
    return spans


def cuts(text: str, size: int, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, int]]:
    """Split a text into spans of at most `size`, preferably at a line break, else a sentence, else a word."""
    stop = len(text) if stop is None else stop
    while stop - start > size:
        places = (text.rfind(mark, start + size // 4, start + size) for mark in ("\n", ". ", ", ", " "))
        end = next((place + 1 for place in places if place >= 0), start + size)
        yield start, end
        start = end
    if start < stop:
        yield start, stop


def figures(text: str) -> set[tuple[str, str]]:
    """Each number in one spelling, with its scale or percent sign if it has one."""
    return {
        (plain_number(found["number"]), _UNIT_NAMES.get((found["unit"] or "").lower(), ""))
        for block in _blocks(text)
        for found in _FIGURE.finditer(block)
    }


def unsupported(claim: str, source: str) -> list[str]:
    """The figures and URLs in a claim that its source does not state."""
    stated = figures(source)
    # A table names its unit once, above bare numbers.
    unit_words = {word.lower() for block in _blocks(source) for word in _UNITS.findall(block)}
    table_units = {_UNIT_NAMES.get(word.removesuffix("s"), "") for word in unit_words}
    stated |= {(number, named) for number, unit in stated if not unit for named in table_units}
    stated |= {(number, "") for number, _ in stated}
    claimed = figures(_LIST_NUMBER.sub("", URL.sub("", claim)))
    invented = sorted(f"{number} {unit}".strip() for number, unit in claimed - stated)
    return invented + [url for url in URL.findall(claim) if url not in source]


def _blocks(text: str) -> Iterator[str]:
    return (text[start:stop] for start, stop in cuts(text, _BLOCK_CHARS))


def _paragraph_ends(text: str) -> Iterator[int]:
    start = 0
    while start < len(text):
        # A break may straddle the end of a block, so the next search starts at the last line break.
        stop = start + _BLOCK_CHARS
        resume = text.rfind("\n", start + 1, stop) if stop < len(text) else -1
        for found in _PARAGRAPH_BREAK.finditer(text, start, stop):
            yield (start := found.end())
        start = stop if resume < 0 else max(start, resume)


def _sentences(line: str) -> Iterator[str]:
    """Split a line into sentences. A sentence longer than `_SENTENCE_CHARS` is split further."""
    start = 0
    while len(line) - start > _SENTENCE_CHARS:
        *whole, unfinished = _SENTENCE_END.split(line[start : start + _SENTENCE_CHARS])
        if whole:
            yield from filter(None, whole)
            start += _SENTENCE_CHARS - len(unfinished)
        else:
            _, stop = next(cuts(line, _SENTENCE_CHARS, start))
            yield line[start:stop].strip()
            start = stop
    yield from filter(None, _SENTENCE_END.split(line[start:]))


def _is_informative(sentence: str) -> bool:
    # In a script without capitals, any word could be a name.
    is_caseless = sentence.upper() == sentence.lower() and any(map(str.isalpha, sentence))
    return is_caseless or any(pattern.search(sentence) for pattern in (_DIGIT, URL, _NAME, _UNITS))


def _is_noise(sentence: str) -> bool:
    if _AMOUNT.search(sentence):
        return False
    return _is_pleasantry(sentence) or bool(_BOILERPLATE.search(sentence) or _FAILURE.search(sentence))


def _is_pleasantry(sentence: str) -> bool:
    return len(sentence) < 60 and bool(_PLEASANTRY.fullmatch(sentence))


def _is_menu(line: str) -> bool:
    cells = _CELLS.split(line)
    return len(cells) > 2 and not _DIGIT.search(line) and all(len(cell.split()) <= 3 for cell in cells)
