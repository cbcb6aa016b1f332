"""The limits of a file, and the child process that keeps them."""

import asyncio
import sys

import pytest

from finagent_memory.schema.errors import InvalidInput, TooLarge
from finagent_memory.store.documents.parsing import blocks, child, parser, pipeline
from finagent_memory.store.documents.parsing.readers import word
from tests.documents import docx_of, html_of, pdf_of
from tests.store.documents.parsing.test_parsing import PROSE, parsed

PAGES = [f"{metal}. {PROSE}" for metal in ("Tin", "Lead", "Zinc", "Iron")]


@pytest.mark.parametrize(
    ("module", "limit", "value", "file", "cause"),
    [
        (blocks, "DOCUMENT_PAGES", 3, pdf_of(PAGES), "4 pages"),
        (blocks, "DOCUMENT_PAGES", 3, html_of(PAGES), "4 pages"),
        (blocks, "DOCUMENT_PAGES", 3, "\f".join(PAGES), "4 pages"),
        (blocks, "DOCUMENT_CHARS", 100, docx_of(*PAGES), "100 characters"),
        (pipeline, "DOCUMENT_PASSAGES", 3, pdf_of(PAGES), "3 passages"),
        (word, "DOCUMENT_UNPACKED_BYTES", 1_000, docx_of(PROSE), "unpacks to more"),
    ],
    ids=range(6),
)
def test_a_file_past_a_limit_is_refused_by_name(monkeypatch, module, limit, value, file, cause):
    assert parsed(file).passages
    monkeypatch.setattr(module, limit, value)

    with pytest.raises(TooLarge, match=cause):
        parsed(file)


@pytest.fixture
def children(monkeypatch):
    """The processes that the parser starts, as they start."""
    started, start = asyncio.Queue(), asyncio.create_subprocess_exec

    async def recording(*arguments, **options):
        started.put_nowait(process := await start(*arguments, **options))
        return process

    monkeypatch.setattr(asyncio, "create_subprocess_exec", recording)
    return started


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
async def test_a_child_is_stopped_at_its_memory_cap(monkeypatch):
    monkeypatch.setattr(parser, "MEMORY_BYTES", 100 * 2**20)

    with pytest.raises(TooLarge, match="100 MB of memory"):
        await parser.parse("Tin\n\n" * 2_000_000, format="text")


@pytest.mark.slow
async def test_a_crash_is_the_files_error_and_a_cancelled_parse_leaves_no_child(children):
    crashing = asyncio.create_task(parser.parse(pdf_of(PAGES)))
    (await children.get()).kill()
    with pytest.raises(InvalidInput, match="crashed"):
        await crashing

    cancelled = asyncio.create_task(parser.parse(pdf_of(PAGES)))
    process = await children.get()
    cancelled.cancel()
    await asyncio.wait([cancelled])

    assert process.returncode < 0
    assert len((await parser.parse(pdf_of(PAGES))).passages) == len(PAGES)


async def test_one_senders_files_leave_a_slot_for_another(monkeypatch):
    slow, quick, never = pdf_of(["Slow"]), pdf_of([PROSE]), asyncio.Event()

    async def run(request, data):
        if data == slow:
            await never.wait()
        return child.Reply(parsed(data))

    monkeypatch.setattr(parser, "_run_child", run)
    stuck = [asyncio.create_task(parser.parse(slow, sender="busy")) for _ in range(2 * parser.AT_ONCE)]

    result = await asyncio.wait_for(asyncio.create_task(parser.parse(quick, sender="other")), 30)

    assert result.passages[0].text == PROSE
    assert all(task.cancel() for task in stuck)
    await asyncio.wait(stuck)
