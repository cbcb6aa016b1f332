"""Small PDF, docx and HTML files, built in memory."""

import io
import zlib
from html import escape

import docx

SCANNED = "<scanned>"  # As a page of `pdf_of`: a picture that fills the page, and no text.


def pdf_of(pages: list[str], *, encrypted=False, info: dict[str, str] | None = None) -> bytes:
    """A PDF with a page for each text, line for line. A line that starts with "# " is set in bold."""
    fonts = "".join(
        f"/{key} <</Type/Font /Subtype/Type1 /BaseFont/{name} /Encoding/WinAnsiEncoding>>"
        for key, name in {"R": "Helvetica", "B": "Helvetica-Bold"}.items()
    )
    kids = " ".join(f"{6 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        b"<</Type/Catalog /Pages 2 0 R>>",
        f"<</Type/Pages /Count {len(pages)} /Kids [{kids}]>>".encode(),
        _stream(b"\x80" * 64, "/Subtype/Image /Width 8 /Height 8 /ColorSpace/DeviceGray /BitsPerComponent 8"),
        b"<<%b>>" % b"".join(b"/%b %b" % (key.encode(), _string(text)) for key, text in (info or {}).items()),
        b"<</Filter/Standard /V 1 /R 2 /P -4 /O <%b> /U <%b>>>" % (b"ab" * 32, b"cd" * 32),
    ]
    for text in pages:
        page = f"/Type/Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
        objects.append(f"<<{page} /Resources <</Font <<{fonts}>> /XObject <</I 3 0 R>>>>>>".encode())
        objects.append(_stream(_drawing(text)))

    file, offsets = bytearray(b"%PDF-1.4\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(len(file))
        file += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    lock = f"/Encrypt 5 0 R /ID [<{'01' * 16}> <{'01' * 16}>]" if encrypted else ""
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    size = len(objects) + 1
    trailer = f"trailer\n<</Size {size} /Root 1 0 R /Info 4 0 R {lock}>>\nstartxref\n{len(file)}\n%%EOF\n"
    return bytes(file) + f"xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}".encode()


def _drawing(text: str) -> bytes:
    commands = [b"q 612 0 0 792 0 0 cm /I Do Q"] if SCANNED in text else []
    lines = text.replace(SCANNED, "").split("\n")
    leading = min(12, 720 / len(lines))
    size = min(leading / 1.2, 1000 / max(1, *map(len, lines)))  # Small enough for all to fit on the page.
    for index, line in enumerate(lines):
        if line:
            font, words = (b"B", line[2:]) if line.startswith("# ") else (b"R", line)
            commands.append(
                b"BT /%b %f Tf 36 %f Td %b Tj ET" % (font, size, 756 - index * leading, _string(words))
            )
    return b"\n".join(commands)


def _string(text: str) -> bytes:
    return b"<%b>" % text.encode("cp1252").hex().encode()


def _stream(content: bytes, entries: str = "") -> bytes:
    packed = zlib.compress(content)
    return b"<<%b /Filter/FlateDecode /Length %d>>\nstream\n%b\nendstream" % (
        entries.encode(),
        len(packed),
        packed,
    )


def docx_of(*parts: str | list[list[str]], title: str | None = None, header: str | None = None) -> bytes:
    """A Word file. A part is a paragraph, a heading ("# "), a list item ("- ") or a table's rows."""
    document = docx.Document()
    if title:
        document.add_heading(title, 0)
    if header:
        document.sections[0].header.paragraphs[0].text = header
    for part in parts:
        if isinstance(part, list):
            table = document.add_table(0, len(part[0]))
            for row in part:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        elif part.startswith("#"):
            marks, text = part.split(" ", 1)
            document.add_heading(text, len(marks))
        elif part.startswith("- "):
            document.add_paragraph(part[2:], "List Bullet")
        else:
            document.add_paragraph(part)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def html_of(pages: list[str]) -> str:
    """HTML in EDGAR's manner: a div for each line, bold if it starts with "# ", and rules between pages."""

    def div(line):
        weight = 700 if line.startswith("# ") else 400
        return f'<div><span style="font-weight:{weight}">{escape(line.removeprefix("# "))}</span></div>'

    bodies = ("".join(map(div, page.split("\n"))) for page in pages)
    return "<html><body>" + '<hr style="page-break-after:always"/>'.join(bodies) + "</body></html>"


def submission_of(
    *documents: tuple[str, str], accepted="20240201163005", company="ACME CORP", period="20231231"
) -> bytes:
    """EDGAR's complete submission file, from each document's type and text. The first one gives the form."""
    header = (
        "<SEC-DOCUMENT>0000000001-24-000001.txt : 20240201\n<SEC-HEADER>0000000001-24-000001.hdr.sgml "
        ": 20240201\n"
        f"<ACCEPTANCE-DATETIME>{accepted}\nACCESSION NUMBER:\t\t0000000001-24-000001\n"
        f"CONFORMED SUBMISSION TYPE:\t{documents[0][0]}\nCONFORMED PERIOD OF REPORT:\t{period}\n"
        f"FILED AS OF DATE:\t\t20240201\n\nFILER:\n\n\tCOMPANY DATA:\n\t\tCOMPANY CONFORMED "
        f"NAME:\t\t\t{company}\n"
        "\t\tFISCAL YEAR END:\t\t\t1231\n</SEC-HEADER>\n"
    )
    wrapped = "".join(
        f"<DOCUMENT>\n<TYPE>{kind}\n<SEQUENCE>{number}\n<TEXT>\n{text}\n</TEXT>\n</DOCUMENT>\n"
        for number, (kind, text) in enumerate(documents, 1)
    )
    return f"{header}{wrapped}</SEC-DOCUMENT>\n".encode()
