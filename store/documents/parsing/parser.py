"""Parsing a document without holding up the service, or risking it on a bad file."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Hashable
from contextlib import suppress
from weakref import WeakKeyDictionary, WeakValueDictionary

import msgspec

from ....schema.documents import Format
from ....schema.errors import InvalidInput, TooLarge
from ....schema.limits import DOCUMENT_BYTES
from ...pacing import off_loop
from . import child, formats
from .blocks import valid_unicode
from .parsed import Parsed
from .pipeline import Job, parse_here

AT_ONCE = 2
MEMORY_BYTES = 2 * 1024**3
BASE_CPU_SECONDS = 30
CPU_SECONDS_PER_MB = 5
MOST_CPU_SECONDS = 300
_PATIENCE = 4  # A child has a low priority, so on a busy machine it may take this many times its CPU time.
_NOTE_CHARS = 4_000  # A plain or Markdown text this short takes less time to parse than a process to start.
_CHUNK_BYTES = 256 * 1024
# A child gets only the variables that start so, as it needs none of the service's keys.
_INHERITED = ("PYTHON", "PATH", "LD_", "DYLD_", "SYSTEMROOT", "HOME")

_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()
_turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()


async def parse(
    source: bytes | str,
    *,
    format: Format | None = None,
    file_name: str | None = None,
    content_type: str | None = None,
    allow_scanned: bool = False,
    sender: Hashable = None,
) -> Parsed:
    """Cut a file, or a text that is already decoded, into passages. Raises InvalidInput or TooLarge.

    One sender's files are parsed one at a time, so that they cannot take every slot.
    """
    if not source:
        raise InvalidInput("The document is empty. Check that it is the right file.")
    if len(source) > DOCUMENT_BYTES:
        raise TooLarge(f"The document is larger than {DOCUMENT_BYTES // 2**20} MiB. Split it.")
    job = Job(format, valid_unicode(file_name or ""), valid_unicode(content_type or ""), allow_scanned)
    if _is_short_note(source, job):
        return await off_loop(parse_here, source, job)
    is_text = isinstance(source, str)
    data = await off_loop(_encoded, source, characters=len(source)) if isinstance(source, str) else source
    cpu_seconds = min(BASE_CPU_SECONDS + CPU_SECONDS_PER_MB * len(data) // 2**20, MOST_CPU_SECONDS)
    loop = asyncio.get_running_loop()
    turn = _turns.setdefault((loop, sender), asyncio.Lock())
    async with turn, _slots.setdefault(loop, asyncio.Semaphore(AT_ONCE)):
        reply = await _run_child(child.Request(job, is_text, cpu_seconds, MEMORY_BYTES), data)
    if refusal := reply.refusal:
        error = TooLarge if refusal.too_large else InvalidInput
        raise error(refusal.detail, field=refusal.field, context=refusal.context)
    assert reply.parsed
    return reply.parsed


def _is_short_note(source: bytes | str, job: Job) -> bool:
    if len(source) > _NOTE_CHARS or (isinstance(source, bytes) and formats.binary_format(source)):
        return False
    text = source if isinstance(source, str) else source.decode("latin-1")
    return job.format != "html" and "<" not in text


def _encoded(text: str) -> bytes:
    return (text if text.isascii() else valid_unicode(text)).encode()


async def _run_child(request: child.Request, data: bytes) -> child.Reply:
    environment = {name: value for name, value in os.environ.items() if name.upper().startswith(_INHERITED)}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", child.__name__, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment
    )
    too_slow = TooLarge(
        f"Parsing the file took more than {request.cpu_seconds} seconds. Split it, or export it again."
    )
    try:
        async with asyncio.timeout(request.cpu_seconds * _PATIENCE):
            await _send(process, msgspec.json.encode(request) + b"\n", data)
            output, _ = await process.communicate()
    except TimeoutError:
        raise too_slow from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if sys.platform != "win32" and process.returncode == -signal.SIGXCPU:
        raise too_slow
    if process.returncode:
        raise InvalidInput(
            f"The parser crashed on this file (exit status {process.returncode}). The file is damaged, or "
            f"needs more than {request.memory_bytes // 2**20:,} MB of memory. Export it again, or split it."
        )
    return msgspec.json.decode(output, type=child.Reply)


async def _send(process: Process, header: bytes, data: bytes) -> None:
    assert process.stdin
    # If the child has died, its exit status says why. uvloop reports the closed pipe as a RuntimeError.
    with suppress(ConnectionError, RuntimeError):
        process.stdin.write(header)
        for start in range(0, len(data), _CHUNK_BYTES):
            process.stdin.write(data[start : start + _CHUNK_BYTES])
            await process.stdin.drain()
    process.stdin.close()
