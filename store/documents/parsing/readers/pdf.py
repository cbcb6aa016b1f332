# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false, reportUnknownVariableType=false
"""PDF files: refusing bad ones, and reading the rest page by page."""

import re
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from .....schema.errors import InvalidInput
from ..blocks import Content, check_size
from .pdf_layout import PrintedLine, blocks_of, printed_lines

_SCANNED_SHARE = 0.2
_STAMP_CHARS = 40  # A scan may carry this much real text, such as a page number or a Bates stamp.
_MORE_PDF = re.compile(rb"\d \d+ obj\b|\bxref\b|\bendstream\b")
_DECLARED_LENGTH = re.compile(rb"/Linearized\b[^>]*?/L (\d{1,15})")


def read_pdf(data: bytes, *, allow_scanned: bool) -> Content:
    _check_whole(data)
    pages: list[list[PrintedLine]] = []
    scanned: list[int] = []
    characters = 0
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            check_size(pages=len(document))
            for index in range(len(document)):
                with closing(document[index]) as page, closing(page.get_textpage()) as text:
                    pages.append(printed_lines(text))
                    on_page = sum(len(line.text) for line in pages[-1])
                    characters += on_page
                    check_size(characters=characters)
                    if _is_scanned(page, on_page):
                        scanned.append(index + 1)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise InvalidInput(
                "The PDF is encrypted. Save a copy without its password, and send that."
            ) from None
        raise InvalidInput("The PDF is damaged and cannot be read. Download or export it again.") from None
    _check_scanned(scanned, pages, allow_scanned)
    return Content(blocks_of(pages), pages=len(pages), scanned_pages=scanned, marks_tables=False)


def _check_whole(data: bytes) -> None:
    """pdfium would open what is left of many a cut file, and say nothing of the pages that are missing."""
    end = data.rfind(b"%%EOF")
    declared = _DECLARED_LENGTH.search(data[:2048])
    # A file may hold several end markers, so the last one found must not be followed by more of the PDF.
    if end < 0 or _MORE_PDF.search(data, end) or (declared and int(declared[1]) > len(data) + 2):
        raise InvalidInput("The PDF is truncated: its end is missing. Download or copy it again.")


def _is_scanned(page: Any, characters: int) -> bool:
    if characters > _STAMP_CHARS:
        return False
    pictures: list[Any] = list(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))
    if not characters:
        return bool(pictures)
    bounds = [picture.get_bounds() for picture in pictures]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return covered > page.get_width() * page.get_height() / 2


def _check_scanned(scanned: Sequence[int], pages: Sequence[Sequence[PrintedLine]], allowed: bool) -> None:
    with_text = {number for number, lines in enumerate(pages, 1) if lines}.difference(scanned)
    if scanned and not with_text:
        raise InvalidInput("The PDF is scanned: its pages are pictures with no text. Run OCR on it first.")
    if len(scanned) > _SCANNED_SHARE * len(pages) and not allowed:
        which = (
            f"Pages {_ranges(scanned)} of this PDF are"
            if scanned[1:]
            else f"Page {scanned[0]} of this PDF is"
        )
        raise InvalidInput(
            f"{which} scanned, with no text. Run OCR on it first, or set allow_scanned to keep the other "
            f"pages.",
            context={"scanned_pages": list(scanned)},
        )


def _ranges(numbers: Sequence[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    named = ", ".join(
        f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs[:30]
    )
    return named + (" and more" if runs[30:] else "")
