"""HTML as EDGAR and the web serve it, read as a stream of tags so that no tree is built."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple

from .....schema.errors import InvalidInput
from ..blocks import Block, Content, Style, check_size, clean
from .edgar_titles import DEI_FIELDS, title_from_tags
from .plain import plain_blocks
from .tables import Table, is_caption, table_blocks

etree: Any = import_module("lxml.etree")  # It has no type annotations.

_DEEPEST = 5_000  # Old filings leave thousands of <font> tags open.
_DEEPEST_TABLES = 50
_UNSEEN = frozenset(
    ["script", "style", "template", "noscript", "svg", "nav", "select", "iframe", "title", "ix:header"]
)
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCK_TAGS = """
    address article aside blockquote body br caption center dd div dl dt figcaption figure footer header hr
    li main ol p pre section table td th tr ul
"""
_BLOCKS = frozenset([*_BLOCK_TAGS.split(), *_LEVELS])
_HIDDEN = re.compile(r"display:none|visibility:hidden")
_BREAK = re.compile(r"break-(before|after):(?:always|page|left|right)")
_WEIGHT = re.compile(r"font(?:-weight)?:(?:italic)?(bold|normal|[1-9]00)")
_SLANT = re.compile(r"font(?:-style)?:(?:bold|normal)?(italic)|font-style:normal")
_SIZE = re.compile(r"font(?:-size)?:[a-z]{0,20}(\d{1,3}(?:\.\d{1,9})?)(pt|px)")
_SPACED = re.compile(r"(?:padding|margin)-left:[1-9]|display:(?:inline-)?block")
_EARLY_END = re.compile(r"</(?:body|html)\s*>", re.I)
_INLINE_XBRL = re.compile(r"<html\b[^>]*\bxmlns:ix=", re.I)
_SEC_REFUSAL = re.compile(r"SEC\.gov \| .*(?:Threshold Exceeded|Undeclared Automated Tool).*")
_PARTED_ORDINAL = re.compile(r"(?<=\d) (?=(?:st|nd|rd|th)\b)")
_USELESS_TITLE = re.compile(
    r"(?i:document|untitled.*|(?:form )?\d+-[kqf](?:/a)?|ex(?:hibit)?[- ][\d.]+)|\S*[\d_.]\S*"
)


class _Setting(NamedTuple):
    """What an element passes on to the text inside it."""

    hidden: bool = False
    bold: bool = False
    italic: bool = False
    size: float = 0
    level: int = 0
    preformatted: bool = False
    field: str | None = None  # "title", or the name of an XBRL fact about the document.


def read_html(text: str) -> Content:
    # Other HTML may leave out its closing tags, so that a cut file cannot be told from a whole one.
    if _INLINE_XBRL.search(text[:20_000]) and not _EARLY_END.search(text):
        raise InvalidInput("The HTML filing is truncated: its end is missing. Download it again.")
    reader = _Reader()
    parser = etree.HTMLParser(target=reader, encoding="utf-8", no_network=True, huge_tree=True)
    parser.feed(_EARLY_END.sub("", text).replace("\0", "").encode() or b" ")
    parser.close()
    _keep_larger_sizes(reader.blocks)
    fields = {name: clean("".join(parts)) for name, parts in reader.fields.items()}
    if _SEC_REFUSAL.fullmatch(fields.get("title", "")[:200]):
        raise InvalidInput(
            "This is the page with which the SEC refuses a download, not a filing. Download it again, "
            "more slowly and with a User-Agent that names you."
        )
    titles = [fields.get("title"), *(block.text for block in reader.blocks[:5] if block.level == 1)]
    stated = next((title for title in titles if title and not _USELESS_TITLE.fullmatch(title[:200])), None)
    pages = reader.blocks[-1].page if reader.blocks else 1
    return Content(reader.blocks, pages if pages > 1 else None, title_from_tags(fields) or stated)


def _keep_larger_sizes(blocks: list[Block]) -> None:
    sizes = sorted(block.style.size for block in blocks if block.kind == "text" and len(block.text) > 100)
    body = sizes[len(sizes) // 2] if sizes else 0
    for block in blocks:
        if 0 < block.style.size <= (body or 12):
            block.style = block.style._replace(size=0)


class _Reader:
    """The target to which lxml reports each tag and text."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.fields: dict[str, list[str]] = {}
        self._open = [(_Setting(), False)]  # The open elements, with whether a page ends after each.
        self._tables: list[Table] = []
        self._in_cell: list[bool] = []
        self._texts: list[str] = []
        self._settings: set[_Setting] = set()
        self._page, self._page_has_text, self._characters = 1, False, 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > _DEEPEST or len(self._tables) > _DEEPEST_TABLES:
            raise InvalidInput("The HTML is nested too deeply to be read. Save it as PDF or plain text.")
        css = "".join(attributes.get("style", "").lower().split())
        setting = self._setting(tag, attributes, css)
        breaks = _BREAK.findall(css) if "break-" in css and not setting.hidden else ()
        self._open.append((setting, "after" in breaks))
        if setting.hidden:
            return
        if tag in _BLOCKS or breaks:
            self._end_block()
        elif _SPACED.search(css):
            self._texts.append(" ")
        if "before" in breaks:
            self._end_page()
        if tag == "table":
            self._tables.append(Table())
            self._in_cell.append(False)
        elif tag in ("tr", "td", "th") and self._tables:
            table = self._tables[-1]
            if tag == "tr" or not table.rows:
                table.rows.append([])
            if tag != "tr":
                table.rows[-1].append([])
                table.has_spans |= "colspan" in attributes or "rowspan" in attributes
                self._in_cell[-1] = True
        elif tag == "sup":  # Or a footnote's mark would become a digit of the figure before it.
            self._texts.append(" " if self._texts and self._texts[-1][-1:].isdigit() else "")

    def end(self, tag: str) -> None:
        setting, ends_page = self._open.pop() if len(self._open) > 1 else self._open[0]
        if setting.hidden:
            return
        if tag in _BLOCKS or ends_page:
            self._end_block()
        if tag == "table" and self._tables:
            self._end_table()
        elif tag in ("td", "th") and self._tables:
            self._in_cell[-1] = False
        if ends_page:
            self._end_page()

    def data(self, text: str) -> None:
        setting = self._open[-1][0]
        if setting.field:
            self.fields[setting.field].append(text)
        if not setting.hidden:
            self._texts.append(text)
            if any(map(str.isalnum, text)):
                self._settings.add(setting)

    def close(self) -> None:
        self._end_block()
        while self._tables:
            self._end_table()

    def _setting(self, tag: str, attributes: Mapping[str, str], css: str) -> _Setting:
        hidden, bold, italic, size, level, preformatted, field = self._open[-1][0]
        name = "title" if tag == "title" and not hidden else attributes.get("name", "")
        if (name in DEI_FIELDS or tag == name == "title") and name not in self.fields:
            field, self.fields[name] = name, []
        hidden = hidden or tag in _UNSEEN or "hidden" in attributes or bool(_HIDDEN.search(css))
        bold, italic = bold or tag in ("b", "strong"), italic or tag in ("i", "em")
        if "font" in css:
            if found := _WEIGHT.search(css):
                bold = found[1] in ("bold", "600", "700", "800", "900")
            if found := _SLANT.search(css):
                italic = bool(found[1])
            if found := _SIZE.search(css):
                size = float(found[1]) * (0.75 if found[2] == "px" else 1)
        return _Setting(
            hidden, bold, italic, size, _LEVELS.get(tag, level), preformatted or tag == "pre", field
        )

    def _end_block(self) -> None:
        if not self._texts:
            return
        raw, settings = "".join(self._texts), self._settings or {_Setting()}
        self._texts, self._settings = [], set()
        if not (text := _PARTED_ORDINAL.sub("", clean(raw))):
            return
        self._page_has_text = True
        self._characters += len(text)
        check_size(characters=self._characters)
        if all(setting.preformatted for setting in settings):
            self._destination().extend(plain_blocks(raw, self._page))
            return
        style = Style(
            size=round(min(setting.size for setting in settings)),
            bold=all(setting.bold for setting in settings),
            capitals=text.isupper() and len(text) > 4,
            upright=not all(setting.italic for setting in settings),
        )
        level = min(setting.level for setting in settings) if len(text) < 300 else 0
        in_table = any(self._in_cell)
        kind = "heading" if level else "header" if not in_table and is_caption(text) else "text"
        self._destination().append(Block(text, self._page, kind, style, level))

    def _end_table(self) -> None:
        self._in_cell.pop()
        table = self._tables.pop()
        self._destination().extend(table_blocks(table))

    def _end_page(self) -> None:
        if self._page_has_text:  # A break after one element and a break before the next are one break.
            check_size(pages=self._page)
            self._page, self._page_has_text = self._page + 1, False

    def _destination(self) -> list[Block]:
        for table, in_cell in zip(reversed(self._tables), reversed(self._in_cell), strict=True):
            if in_cell and table.rows[-1]:
                return table.rows[-1][-1]
        return self.blocks
