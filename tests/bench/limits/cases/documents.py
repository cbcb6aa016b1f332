"""Documents. Their paragraphs repeat, so that the service's cache of vectors spares the model."""

import io
import zipfile
from textwrap import fill

from finagent_memory.schema.limits import (
    DOCUMENT_BYTES,
    DOCUMENT_CHARS,
    DOCUMENT_LABELS,
    DOCUMENT_PAGES,
    DOCUMENT_PASSAGES,
    DOCUMENT_REASON_BYTES,
    DOCUMENT_STORED_BYTES,
    DOCUMENT_UNPACKED_BYTES,
    PAGE_SIZE,
)
from finagent_memory.schema.sessions import CONTENT_CHARS
from tests.bench.limits.case import Case
from tests.bench.limits.cases.reading import full_page
from tests.bench.limits.inputs import labels, sentence, words
from tests.bench.limits.tenant import SESSION
from tests.documents import docx_of, pdf_of

_DISTINCT = 20
_PARAGRAPH_CHARS = 1_200
_PARAGRAPHS = [f"{words(_PARAGRAPH_CHARS - 1)}." for _ in range(_DISTINCT)]
_MEBIBYTE = 2**20
# Every passage's history repeats the reason, in the original and in its two shared copies.
_REASON_CHARS = DOCUMENT_REASON_BYTES // (3 * DOCUMENT_PASSAGES)
_SYMBOLS = DOCUMENT_LABELS // DOCUMENT_PASSAGES
_SYMBOL_CHARS = 92  # With these, the most passages are just within the limit on stored bytes.


def _sections(count):
    return "\n\n".join(f"# Segment {n % _DISTINCT}\n\n{sentence(n % _DISTINCT)}." for n in range(count))


def _paragraphs(characters):
    count = -(-characters // _PARAGRAPH_CHARS)
    return "\n\n".join(_PARAGRAPHS[number % _DISTINCT] for number in range(count))[:characters]


def _pdf(pages):
    return pdf_of([fill(_PARAGRAPHS[number % _DISTINCT], 90) for number in range(pages)])


def _page_with_scripts(size):
    script = b"<script>%b</script>" % (b"x" * 1_000)
    start, end = b"<html><body><p>Acme's revenue rose.</p>", b"</body></html>"
    room = size - len(start) - len(end)
    return start + (script * (room // len(script))).ljust(room) + end


def _docx(unpacked):
    file = io.BytesIO(docx_of("Acme's revenue rose."))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        room = unpacked - sum(entry.file_size for entry in archive.infolist())
        with archive.open("word/media/picture.bmp", "w") as picture:
            for written in range(0, room, _MEBIBYTE):
                picture.write(bytes(min(_MEBIBYTE, room - written)))
    return file.getvalue()


def _at_and_beyond(what, limit, field, make):
    def arguments(size):
        return {"title": "Acme 2023 10-K", field: make(size)}

    return (
        Case("store_document", what, lambda t: arguments(t.size(limit)), beyond="title"),
        Case("store_document", f"just over {what}", lambda t: arguments(limit + 1), exceeds=limit),
    )


def _heaviest(passages, symbols=_SYMBOLS, characters=_SYMBOL_CHARS):
    """Symbols cost the most, since each passage's tombstone has a digest of each."""
    return {"text": _sections(passages), "symbols": labels(symbols, characters)}


def _newest(t):
    return {"document_id": t.ask("list_documents", limit=1)["documents"][0]["document_id"]}


def _change(t):
    return _newest(t) | {"reason": words(t.size(_REASON_CHARS))}


def _waiting(t):
    stored = t.ask("store_document", text=_sections(t.size(DOCUMENT_PASSAGES)), review=True)
    return {"document_id": stored["document_id"], "reason": words(t.size(_REASON_CHARS))}


def _with_many_documents(t):
    for number in t.times(PAGE_SIZE):
        t.call("store_document", text=sentence(0), title="Acme's note", source=f"note {number}")
    return full_page(t) | {"title": "Acme"}


def _fetched_page(t):
    size = t.size(CONTENT_CHARS)
    t.call("add_fetched", **SESSION, source_type="page", content=_paragraphs(size))
    (page,) = t.ask("get_session", **SESSION)["fetched_context"]["page"]
    return SESSION | {"entry_id": page["entry_id"], "title": "Acme 2023 10-K"}


_MANY_PASSAGES, _TOO_MANY_PASSAGES = _at_and_beyond("12,000 passages", DOCUMENT_PASSAGES, "text", _sections)
_LONG_TEXT, _TOO_LONG_TEXT = _at_and_beyond("12,000,000 characters", DOCUMENT_CHARS, "text", _paragraphs)
_HEAVIEST = Case(
    "store_document", "12,000 passages and 16 MiB as stored", lambda t: _heaviest(t.size(DOCUMENT_PASSAGES))
)


def _on_the_longest(operation, what, arguments, beyond):
    return Case(operation, what, arguments, beyond=beyond, after=_HEAVIEST)


CASES = [
    _MANY_PASSAGES,
    _TOO_MANY_PASSAGES,
    _HEAVIEST,
    Case(
        "store_document",
        "just over 16 MiB as stored",
        lambda t: _heaviest(DOCUMENT_PASSAGES, characters=_SYMBOL_CHARS + 5),
        exceeds=DOCUMENT_STORED_BYTES,
    ),
    Case(
        "store_document",
        "just over 150,000 repeated labels",
        lambda t: _heaviest(DOCUMENT_PASSAGES, _SYMBOLS + 1, 4),
        exceeds=DOCUMENT_LABELS,
    ),
    _LONG_TEXT,
    _TOO_LONG_TEXT,
    *_at_and_beyond("3,000 pages of PDF", DOCUMENT_PAGES, "body", _pdf),
    *_at_and_beyond("100 MiB of HTML", DOCUMENT_BYTES, "body", _page_with_scripts),
    *_at_and_beyond("400 MiB in a docx", DOCUMENT_UNPACKED_BYTES, "body", _docx),
    Case("keep_as_document", "a page of 2,000,000 characters", _fetched_page, beyond="title"),
    Case("list_documents", "a page of 1,000", _with_many_documents, beyond="limit"),
    Case(
        "read_document",
        "1,000 long passages",
        lambda t: _newest(t) | full_page(t),
        beyond="limit",
        after=_LONG_TEXT,
    ),
    _on_the_longest("get_document", "12,000 passages", _newest, "document_id"),
    _on_the_longest(
        "search_memories",
        "1,000 results, in a document of 12,000 passages",
        lambda t: {"query": "Acme's revenue in 2023"} | full_page(t),
        "limit",
    ),
    _on_the_longest("share_document", "12,000 passages", _change, "reason"),
    _on_the_longest(
        "share_document",
        "12,000 passages, again with the tenant",
        lambda t: _change(t) | {"visibility": "tenant"},
        "reason",
    ),
    _on_the_longest("retract_document", "12,000 passages and their copies", _change, "reason"),
    Case("verify_document", "12,000 passages", _waiting, beyond="reason"),
    Case("reject_document", "12,000 passages", _waiting, beyond="reason"),
    Case("forget_document", "12,000,000 characters", _change, beyond="reason", after=_LONG_TEXT),
]
