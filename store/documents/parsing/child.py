"""The process that parses one file. It reads a line of JSON and then the file, and writes a Reply."""

import os
import sys
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from ....schema.errors import InvalidInput, TooLarge
from .parsed import Parsed
from .pipeline import Job, parse_here


class Request(Struct):
    job: Job
    is_text: bool  # The caller had it decoded, and sends it as UTF-8.
    cpu_seconds: int
    memory_bytes: int


class Refusal(Struct):
    too_large: bool
    detail: str
    field: str | None = None
    context: dict[str, Any] | None = None


class Reply(Struct):
    parsed: Parsed | None = None
    refusal: Refusal | None = None


def main() -> None:
    request = msgspec.json.decode(sys.stdin.buffer.readline(), type=Request)
    _limit_self(request)
    try:
        data = sys.stdin.buffer.read()
        reply = Reply(parse_here(data.decode() if request.is_text else data, request.job))
    except (InvalidInput, TooLarge) as error:
        reply = Reply(refusal=Refusal(isinstance(error, TooLarge), error.detail, error.field, error.context))
    except MemoryError:
        detail = f"Parsing the file needs more than {request.memory_bytes // 2**20:,} MB of memory. Split it."
        reply = Reply(refusal=Refusal(True, detail))
    sys.stdout.buffer.write(msgspec.json.encode(reply))


def _limit_self(request: Request) -> None:
    if sys.platform == "win32":
        return
    import resource

    os.nice(10)
    # The cap on CPU time also ends a child whose parent was killed. A core file would hold the document.
    caps = {
        resource.RLIMIT_CPU: (request.cpu_seconds, request.cpu_seconds + 1),
        resource.RLIMIT_AS: (request.memory_bytes, request.memory_bytes),
        resource.RLIMIT_CORE: (0, 0),
    }
    for kind, cap in caps.items():
        with suppress(ValueError, OSError):  # A lower cap is in force, or the system has none of this kind.
            resource.setrlimit(kind, cap)


if __name__ == "__main__":
    main()
