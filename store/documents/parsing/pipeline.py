"""The steps from a file to its passages, in the calling process and with no caps on time or memory."""

from msgspec import Struct

from ....schema.documents import Format
from ....schema.errors import InvalidInput, TooLarge
from ....schema.limits import DOCUMENT_PASSAGES
from . import formats
from .blocks import Content, check_size, clean
from .cutting import cut
from .parsed import Parsed
from .running_heads import drop_running_heads
from .sections import mark_sections
from .speakers import mark_speakers
from .unwrapping import BREAK, unwrap

TITLE_CHARS = 512


class Job(Struct):
    """What the caller says of a file."""

    format: Format | None = None
    file_name: str | None = None
    content_type: str | None = None
    allow_scanned: bool = False


def parse_here(source: bytes | str, job: Job) -> Parsed:
    format, content = _read(source, job)
    check_size(pages=content.pages or 0, characters=sum(len(block.text) for block in content.blocks))
    mark_speakers(content.blocks)  # First, so that a name at the top of many pages is not dropped.
    blocks = unwrap(drop_running_heads(content.blocks))
    mark_sections(blocks, marks_tables=content.marks_tables)
    passages = cut(blocks, paged=content.pages is not None)
    if not passages:
        raise InvalidInput("The document has no text. Check that it is the right file.")
    if len(passages) > DOCUMENT_PASSAGES:
        raise TooLarge(f"The document has more than {DOCUMENT_PASSAGES:,} passages. Split it.")
    return Parsed(
        format=format,
        passages=passages,
        pages=content.pages,
        title=clean(content.title or "").replace(BREAK, "")[:TITLE_CHARS].strip() or None,
        accepted_at=content.accepted_at,
        scanned_pages=content.scanned_pages,
    )


def _read(source: bytes | str, job: Job) -> tuple[Format, Content]:
    """Each reader is imported when it is needed, so that a child process starts quickly."""
    found = formats.binary_format(source) if isinstance(source, bytes) else None
    if job.format and job.format != found and (found or job.format in ("pdf", "docx")):
        actual = f"it is {found}" if found else "its content is not"
        raise InvalidInput(
            f"format is {job.format}, but {actual}. Check the file, or leave format out.", field="format"
        )
    if isinstance(source, bytes) and found == "pdf":
        from .readers.pdf import read_pdf

        return "pdf", read_pdf(source, allow_scanned=job.allow_scanned)
    if isinstance(source, bytes) and found == "docx":
        from .readers.word import read_word

        return "docx", read_word(source)

    text = (source if isinstance(source, str) else formats.decode(source)).removeprefix("\ufeff")
    format = job.format or formats.text_format(text, job.file_name, job.content_type)
    if formats.is_edgar(text):
        from .readers.edgar import read_edgar

        return format, read_edgar(text)
    if format == "html":
        from .readers.html import read_html

        return format, read_html(text)
    if format == "markdown":
        from .readers.markdown import read_markdown

        return format, read_markdown(text)
    from .readers.plain import read_plain

    return format, read_plain(text)
