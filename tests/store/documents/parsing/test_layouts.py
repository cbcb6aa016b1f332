"""Ways in which real filings are laid out, each in a small file."""

import ctypes
import io
import zipfile
from hashlib import md5

import pypdfium2
import pypdfium2.raw as pdfium
import pytest
from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
from cryptography.hazmat.primitives.ciphers import Cipher

from finagent_memory.schema.errors import InvalidInput
from tests.documents import docx_of, html_of, pdf_of, submission_of
from tests.store.documents.parsing.test_parsing import PROSE, ROWS, parsed

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def sections(source):
    return [passage.section for passage in parsed(source).passages]


def placed_pdf(lines, rotation, is_shown_upright):
    """One page, from each line's left edge, height and text. It is drawn sideways if it is rotated."""
    document = pypdfium2.PdfDocument.new()
    page = document.new_page(612, 792)
    for x, y, text in lines:
        drawn = pdfium.FPDFPageObj_NewTextObj(document.raw, b"Helvetica", 10)
        encoded = ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le"))
        pdfium.FPDFText_SetText(drawn, ctypes.cast(encoded, pdfium.FPDF_WIDESTRING))
        matrix = {0: (1, 0, 0, 1, x, y), 90: (0, 1, -1, 0, 612 - y, x), 270: (0, -1, 1, 0, y, 792 - x)}
        pdfium.FPDFPageObj_Transform(drawn, *matrix[rotation])
        pdfium.FPDFPage_InsertObject(page.raw, drawn)
    page.gen_content()
    page.set_rotation(rotation * is_shown_upright)
    document.save(file := io.BytesIO())
    return file.getvalue()


def edited_docx(file, edits, added=()):
    """`edits` gives a part's name, a text in it, and what replaces that."""
    with zipfile.ZipFile(io.BytesIO(file)) as old, zipfile.ZipFile(new := io.BytesIO(), "w") as archive:
        for name in old.namelist():
            part = old.read(name)
            for edited, text, replacement in edits:
                part = part.replace(text.encode(), replacement.encode()) if edited == name else part
            archive.writestr(name, part)
        for name, text in added:
            archive.writestr(name, text)
    return new.getvalue()


@pytest.mark.parametrize("build", [pdf_of, html_of])
def test_a_part_and_an_item_at_the_top_of_each_page_are_no_heading(build):
    bodies = [f"# Item 7. Discussion\n{PROSE}", f"# Tin Sales\n{PROSE}", f"# Lead Sales\n{PROSE}"]

    result = parsed(build([f"PART II\nItem 7\n{body}" for body in bodies]))

    assert [p.section.removeprefix("Item 7. Discussion") for p in result.passages] == [
        "",
        " > Tin Sales",
        " > Lead Sales",
    ]
    assert not any("PART II" in p.text for p in result.passages)


def test_a_companys_name_with_the_pages_number_is_a_running_head():
    result = parsed(html_of([f"The Acme Tool Company {n}\n{PROSE}" for n in range(1, 5)]))

    assert [p.text for p in result.passages] == [PROSE] * 4


def test_notes_are_numbered_under_a_title_in_capitals_and_end_at_managements_discussion():
    pages = [
        f"# NOTES TO CONSOLIDATED FINANCIAL STATEMENTS\n# 1.\n# TAXES\n{PROSE}",
        f"# 2. LEASES\n{PROSE}",
        f"# Management's Discussion and Analysis\n{PROSE}",
        f"# Consolidated Statements of Cash Flows\n{ROWS}\nOperating and investing activities 5 6",
    ]

    assert sections(pdf_of(pages[1:]))[1:] == [
        "Management's Discussion and Analysis",
        "Consolidated Statements of Cash Flows",
    ]
    assert sections(html_of(pages[:3])) == [
        "Note 1. TAXES",
        "Note 2. LEASES",
        "Management's Discussion and Analysis",
    ]


def test_the_lines_above_a_statement_go_with_it_and_tell_a_parents_own():
    pages = [
        f"# Consolidated Balance Sheets\n{ROWS}",
        f"ACME CORPORATION\nAND SUBSIDIARY COMPANIES\n# Cash Flows Statements\n{ROWS}",
        f"Schedule I\n(Parent Company Only)\n# Condensed Balance Sheets\n{ROWS}",
    ]

    assert sections(pdf_of(pages)) == [
        "Consolidated Balance Sheets",
        "Cash Flows Statements",
        "Condensed Balance Sheets (Parent Company)",
    ]


@pytest.mark.parametrize("repeated", ["", "(In millions)\n2023 2022\n"])
def test_a_table_that_runs_on_has_its_header_once_on_each_page(repeated):
    rows = [
        "\n".join(f"{metal} grade {n}x 1,20{n} 1,100" for n in range(9)) for metal in ("Tin", "Lead", "Zinc")
    ]
    pages = [
        f"# Sales by Product\n(In millions)\n2023 2022\n{rows[0]}",
        *(repeated + more for more in rows[1:]),
    ]

    passages = parsed(pdf_of(pages)).passages

    assert [(p.page, p.text.count("(In millions)\n2023 2022")) for p in passages] == [(1, 1), (2, 1), (3, 1)]


@pytest.mark.parametrize(("rotation", "is_shown_upright"), [(0, True), (90, True), (270, True), (90, False)])
def test_columns_are_read_one_after_the_other_however_the_page_is_turned(rotation, is_shown_upright):
    left = ["Demand for our tin products rose in every", "region this year, as it did in the last one."]
    right = ["Prices of lead fell, so we closed the mine", "in Ohio and sold all of its heavy machines."]
    lines = [
        (x, 500 - 12 * n, text) for x, column in ((36, left), (320, right)) for n, text in enumerate(column)
    ]

    (passage,) = parsed(placed_pdf([*lines, (36, 560, "Annual Review")], rotation, is_shown_upright)).passages

    assert passage.text.split("\n") == ["Annual Review", " ".join(left), " ".join(right)]


def test_a_pdf_with_an_owners_password_alone_is_read():
    def rc4(key, data):
        return Cipher(ARC4(key), None).encryptor().update(data)

    # The standard's revision 2, with the empty password, and the O, P and ID that `pdf_of` writes.
    padding = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
    key = md5(padding + b"\xab" * 32 + b"\xfc\xff\xff\xff" + b"\1" * 16).digest()[:5]
    file = pdf_of([PROSE], encrypted=True).replace(b"cd" * 32, rc4(key, padding).hex().encode())
    drawing = file.rpartition(b"\nstream\n")[2].partition(b"\nendstream")[0]
    file = file.replace(drawing, rc4(md5(key + b"\7\0\0\0\0").digest()[:10], drawing))

    assert [p.text for p in parsed(file).passages] == [PROSE]


def test_word_gives_footnotes_and_a_text_box_once_and_follows_no_link(tmp_path):
    (secret := tmp_path / "secret.xml").write_text(
        f"<w:endnotes {WORD}><w:p><w:r><w:t>Secret</w:t></w:r></w:p>"
    )
    box = "<w:txbxContent><w:p><w:r><w:t>In a box.</w:t></w:r></w:p></w:txbxContent>"
    choices = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    both = f"<mc:AlternateContent>{choices}</mc:AlternateContent>"
    links = (
        f'<Relationship Id="f" Type="{RELATION}/footnotes" Target="footnotes.xml"/>'
        f'<Relationship Id="e" Type="{RELATION}/endnotes" Target="{secret.as_uri()}" TargetMode="External"/>'
    )
    file = edited_docx(
        docx_of("# Tin memo", PROSE),
        [
            ("word/document.xml", "<w:sectPr", f"<w:p><w:r>{both}</w:r></w:p><w:sectPr"),
            ("word/_rels/document.xml.rels", "</Relationships>", f"{links}</Relationships>"),
        ],
        [
            (
                "word/footnotes.xml",
                f"<w:footnotes {WORD}><w:p><w:r><w:t>Unaudited.</w:t></w:r></w:p></w:footnotes>",
            )
        ],
    )

    result = parsed(file)

    assert result.title == "Tin memo"
    assert [p.text for p in result.passages] == [f"Tin memo\n{PROSE}\nIn a box.", "Footnotes\nUnaudited."]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_an_edgar_header_is_read_whatever_ends_its_lines(line_end):
    file = submission_of(("10-K", PROSE), company="ACME & CO/MN", accepted="20240701163005")

    result = parsed(file.replace(b"\n", line_end))

    assert (result.title, result.accepted_at.hour) == ("Acme & Co 2023 10-K", 20)


def test_a_raised_mark_joins_an_ordinal_but_no_figure():
    (passage,) = parsed("<p>On the 10<sup>th</sup> we sold 120<sup>1</sup> tons.</p>").passages

    assert passage.text == "On the 10th we sold 120 1 tons."


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (f'<html xmlns:ix="urn:inline"><body><p>{PROSE}</p><div sty', "truncated"),
        (
            "<html><title>SEC.gov | Request Rate Threshold Exceeded</title><p>Wait.</html>",
            "refuses a download",
        ),
        (edited_docx(docx_of(PROSE), [("_rels/.rels", RELATION, "http://purl.oclc.org/ooxml")]), "Strict"),
    ],
    ids=range(3),
)
def test_a_download_that_went_wrong_is_refused_by_name(file, cause):
    with pytest.raises(InvalidInput, match=cause):
        parsed(file)
