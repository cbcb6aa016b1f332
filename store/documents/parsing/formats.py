"""Telling a file's format, and decoding the formats that are text."""

import re
from pathlib import PurePosixPath

from ....schema.documents import Format
from ....schema.errors import InvalidInput

SNIFFED = 4_096  # The format is told from this much of the start.

_ADVICE = "Send PDF, HTML, docx, Markdown or plain text."
_BY_SUFFIX: dict[str, Format] = {
    ".pdf": "pdf",
    ".docx": "docx",
    ".txt": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".htm": "html",
    ".html": "html",
    ".xhtml": "html",
}
_BY_CONTENT_TYPE: dict[str, Format] = {
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/xhtml+xml": "html",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
}
_OTHER_FILES = {
    rb"\x1f\x8b": "a gzip file. Unpack it first.",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "a compressed archive. Unpack it first.",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP": "an image. Run OCR on it first.",
    rb"\{\\rtf": "an RTF file. Save it as docx or PDF.",
}
_PDF = re.compile(rb"(?s)(?:\xef\xbb\xbf)?\s*%PDF-|.{0,1024}?%PDF-\d\.\d\s.{0,100}?\d \d obj")
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(?:!doctype html|html|head|body)\b", re.I)
_FRAGMENT = re.compile(
    r"\s*<(?:div|p|table|h[1-6]|span|font|title|meta|article|section|center|ul|pre|b|!--)[\s>]", re.I
)
_EDGAR = re.compile(
    r"\s*(?:-----BEGIN PRIVACY[^<]*)?<(?:SEC-DOCUMENT>|SEC-HEADER>|SUBMISSION>|DOCUMENT>\s*<TYPE>)"
)
_MARKDOWN = re.compile(r"^(?:#{1,6} \S|```|\|? ?:?-{3,}:? ?\|)", re.M)
_CONTROLS = re.compile("[\0-\x08\x0e-\x19]")
# Given every encoding to choose from, chardet garbles many short Windows-1252 files.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949", "big5hkscs"),
)


def binary_format(data: bytes) -> Format | None:
    """PDF or docx, or None for what may be text. Other known kinds of file are refused."""
    if _PDF.match(data[:SNIFFED]):
        return "pdf"
    if data.startswith((b"PK\3\4", b"PK\5\6")):
        if b"xl/workbook" in data and b"word/document" not in data:
            raise InvalidInput(
                "This is an Excel workbook, not a document. Import its rows, or save it as PDF."
            )
        if b"ppt/presentation" in data and b"word/document" not in data:
            raise InvalidInput("This is a PowerPoint file. Save it as PDF.")
        if b"word/document" not in data and b"[Content_Types].xml" not in data:
            raise InvalidInput(f"This is a zip file, not a document. Unpack it first. {_ADVICE}")
        return "docx"
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InvalidInput(
                "The Office file is encrypted. Save a copy without its password, and send that."
            )
        raise InvalidInput("This is an old Office file, such as .doc or .xls. Save it as docx or PDF.")
    for signature, what in _OTHER_FILES.items():
        if re.match(signature, data[:16], re.S):
            raise InvalidInput(f"This is {what}")
    return None


def text_format(text: str, file_name: str | None, content_type: str | None) -> Format:
    start = text[:SNIFFED]
    if is_edgar(start):
        return "html" if re.search("<(?:html|div|p)[ >]", text[:500_000], re.I) else "text"
    if _HTML.match(start):
        return "html"
    named = _BY_SUFFIX.get(PurePosixPath(file_name or "").suffix.lower()) or _BY_CONTENT_TYPE.get(
        (content_type or "").partition(";")[0].strip().lower()
    )
    if named in ("pdf", "docx"):
        raise InvalidInput(
            f"The file is named as {named}, but is not one. Download it again, or give its format."
        )
    if named:
        return named
    return "html" if _FRAGMENT.match(start) else "markdown" if _MARKDOWN.search(text) else "text"


def is_edgar(text: str) -> bool:
    return bool(_EDGAR.match(text[:SNIFFED]))


def looks_like_html(start: str) -> bool:
    return bool(_HTML.match(start) or _FRAGMENT.match(start))


def decode(data: bytes) -> str:
    import chardet  # Imported late, because a PDF does not need it.

    encoding = chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
    )["encoding"]
    text = data.decode(encoding or "utf-8", "replace")
    start = text[:SNIFFED]
    if len(_CONTROLS.findall(start)) > max(2, len(start) / 50):
        raise InvalidInput(f"This is a binary file of an unknown kind. {_ADVICE}")
    return text
