"""Word files (docx): the body in order, then its footnotes. Headers and footers are left out."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from .....schema.errors import InvalidInput, ServiceError, TooLarge
from .....schema.limits import DOCUMENT_UNPACKED_BYTES
from ..blocks import Block, Content, Style, clean
from .tables import Table, is_caption, table_blocks

_PARAGRAPH, _TABLE, _ROW, _CELL, _RUN, _TEXT_BOX = map(
    qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:r", "w:txbxContent")
)
_VALUE = qn("w:val")
_CHARACTERS = {**dict.fromkeys(map(qn, ("w:tab", "w:br", "w:cr")), " "), qn("w:noBreakHyphen"): "-"}
# Tracked deletions, and the second copy of a text box that is kept for older programs.
_UNSEEN = {
    qn("w:del"),
    qn("w:moveFrom"),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_HEADING = re.compile(r"heading ([1-9])")


def read_word(data: bytes) -> Content:
    try:
        _check_package(data)
        return _Reader(docx.Document(io.BytesIO(data))).read()
    except (ServiceError, MemoryError):
        raise
    except Exception:  # The zip, zlib, XML and docx libraries each have errors of their own.
        raise InvalidInput("The docx file is damaged or truncated. Save it again from Word.") from None


def _check_package(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:  # It never unpacks more of an entry than this size.
        if sum(entry.file_size for entry in archive.infolist()) > DOCUMENT_UNPACKED_BYTES:
            raise TooLarge(
                f"The docx file unpacks to more than {DOCUMENT_UNPACKED_BYTES // 2**20} MiB. "
                "Remove its pictures, or split it."
            )
        if b"purl.oclc.org/ooxml" in archive.read("_rels/.rels"):
            raise InvalidInput("The file is in Strict Open XML. Save it as an ordinary Word document.")


class _Reader:
    def __init__(self, document: Any) -> None:
        self._document = document
        self._styles = {style.style_id: style for style in document.styles}
        self._style_names: dict[str | None, str] = {}
        self._title: str | None = None

    def read(self) -> Content:
        blocks = list(self._blocks(self._document.element.body))
        headings = [block for block in blocks if block.level == 1]
        only_heading = headings[0].text if len(headings) == 1 and headings[0] is blocks[0] else None
        for link in self._document.part.rels.values():
            if link.reltype.endswith(("/footnotes", "/endnotes")) and not link.is_external:
                notes = list(self._blocks(parse_xml(link.target_part.blob)))
                name = link.reltype.rpartition("/")[2].title()
                blocks += [Block(name, kind="heading", level=1), *notes] if notes else []
        stated = clean(self._document.core_properties.title or "")
        return Content(
            blocks, title=self._title or (stated if stated != "Word Document" else None) or only_heading
        )

    def _blocks(self, parent: Any) -> Iterator[Block]:
        for element in _outermost(parent, _PARAGRAPH, _TABLE):
            if element.tag == _PARAGRAPH:
                yield from self._paragraph(element)
                for box in _outermost(element, _TEXT_BOX):
                    yield from self._blocks(box)
            else:
                rows = [
                    [list(self._blocks(cell)) for cell in _outermost(row, _CELL)]
                    for row in _outermost(element, _ROW)
                ]
                yield from table_blocks(Table(rows))

    def _paragraph(self, paragraph: Any) -> Iterator[Block]:
        runs = [(run, _text(run)) for run in _outermost(paragraph, _RUN) if not _is_on(run, "w:vanish")]
        if not (text := clean("".join(text for _, text in runs))):
            return
        name = self._style_name(paragraph.style)
        if name == "title":
            self._title = self._title or text
            yield Block(text, style=Style(size=99, bold=True))
        elif heading := _HEADING.fullmatch(name):
            yield Block(text, kind="heading", level=int(heading[1]))
        elif name.startswith("list") or paragraph.find(f"{qn('w:pPr')}/{qn('w:numPr')}") is not None:
            yield Block(f"• {text}")
        else:
            bold, italic = (
                all(_is_on(run, tag) for run, words in runs if words.strip()) for tag in ("w:b", "w:i")
            )
            style = Style(bold=bold, capitals=text.isupper() and len(text) > 4, upright=not italic)
            yield Block(text, kind="header" if is_caption(text) else "text", style=style)

    def _style_name(self, style_id: str | None) -> str:
        """The style's name, or that of the heading style on which it is based."""
        if style_id not in self._style_names:
            style, names = self._styles.get(style_id), list[str]()
            while style is not None and len(names) < 10:
                names.append((style.name or "").lower())
                style = getattr(style, "base_style", None)
            self._style_names[style_id] = next(filter(_HEADING.fullmatch, names), names[0] if names else "")
        return self._style_names[style_id]


def _outermost(parent: Any, *tags: str) -> Iterator[Any]:
    """The elements with these tags, looking through wrappers such as links, fields and tracked insertions."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN:
            yield from _outermost(child, *tags)


def _text(run: Any) -> str:
    return "".join(
        child.text or "" if child.tag == qn("w:t") else _CHARACTERS.get(child.tag, "") for child in run
    )


def _is_on(run: Any, tag: str) -> bool:
    found = run.find(f"{qn('w:rPr')}/{qn(tag)}")
    return found is not None and found.get(_VALUE) not in ("0", "false", "off")
