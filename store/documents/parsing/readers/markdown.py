"""Markdown. Its text is kept as written, and only its headings, tables and code are told apart."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt

from ..blocks import Block, Content, Style, clean
from ..shapes import BULLET, is_period, is_units
from ..speakers import SPEAKER_LABEL
from .plain import pages_of

_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n)(?:.*\n){0,50}?)---\n")
_TITLE = re.compile(r"^title: *(.+)", re.M)
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^()]{0,500}\)")
_BOLD_LINE = re.compile(r"\*\*([^*]{1,200})\*\*")


def read_markdown(text: str) -> Content:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    front = _FRONT_MATTER.match(text[:10_000])
    pages = pages_of(text[front.end() :] if front else text)
    blocks = list(_paragraphs(front[1].split("\n"), 1)) if front else []
    blocks += (block for number, page in enumerate(pages, 1) for block in _blocks(page, number))
    titles = [block.text for block in blocks if block.level == 1]
    title = titles[0] if titles and (len(titles) == 1 or blocks[0].level == 1) else None
    if front and (stated := _TITLE.search(front[1])):
        title = clean(stated[1]).strip("\"'")
    return Content([block for block in blocks if block.text], len(pages) if "\f" in text else None, title)


def _blocks(text: str, page: int) -> Iterator[Block]:
    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "reference", "html_block"])
    lines, tokens, done = text.split("\n"), parser.parse(text), 0
    for index, token in enumerate(tokens):
        if not token.map or token.level or token.type not in ("heading_open", "table_open", "fence", "hr"):
            continue
        start, end = token.map
        yield from _paragraphs(lines[done:start], page)
        done = end
        if token.type == "heading_open":
            words = clean(
                _LINK.sub(r"\1", tokens[index + 1].content).replace("**", "").replace("`", "").strip("*_")
            )
            yield Block(words, page, "heading", level=int(token.tag[1]))
        elif token.type == "table_open":
            yield from (Block(clean(line), page, "header") for line in lines[start : start + 2])
            yield from (Block(clean(line), page, "row") for line in lines[start + 2 : end])
        elif token.type == "fence":
            code = (
                line[: len(line) - len(line.lstrip(" \t"))][:40] + clean(line) for line in lines[start:end]
            )
            yield Block("\n".join(code).strip(), page)
    yield from _paragraphs(lines[done:], page)


def _paragraphs(lines: Sequence[str], page: int) -> Iterator[Block]:
    is_open = False
    for text in map(clean, lines):
        if bold := _BOLD_LINE.fullmatch(text):
            yield Block(bold[1].strip(), page, style=Style(bold=True))
        elif not is_open and (is_units(text) or is_period(text)) and not text.endswith("."):
            yield Block(text, page, "header")
        elif text:
            yield Block(text, page, wrapped=is_open and not (BULLET.match(text) or SPEAKER_LABEL.match(text)))
        is_open = bool(text) and not bold
