"""Tables and JSON. Control characters are escaped, so that stored text cannot control the terminal."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, cast

import click
import msgspec

# Control characters other than tab and newline, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NARROWEST_COLUMN = 40


def safe(text: str) -> str:
    """Text with its control characters escaped."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(safe(text).split())
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def cell(value: object) -> str:
    """Any field of a reply as text. Times are in UTC."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case datetime():
            return value.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "seconds") + "Z"
        case float():
            return f"{value:.4g}"
        case list() | tuple():
            return ", ".join(map(cell, cast(Sequence[object], value)))
        case dict() | msgspec.Struct():
            return safe(msgspec.json.encode(cast(object, value)).decode())
        case _:
            return safe(str(value))


def echo(text: str = "", *, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(safe(text).encode(encoding, "backslashreplace").decode(encoding), err=err)


def json_text(value: Any, *, indent: int = -1) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def print_json(value: Any) -> None:
    click.echo(json_text(value, indent=2).encode())


def print_fields(fields: Mapping[str, object]) -> None:
    """One record, one field per line. Empty fields are left out."""
    shown = {name: text for name, value in fields.items() if (text := cell(value))}
    width = max(map(len, shown), default=0) + 2
    for name, text in shown.items():
        echo(name.ljust(width) + text.replace("\n", "\n" + " " * width))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "Nothing found."
) -> None:
    """One row per line, so that ids can be copied and lines filtered. A terminal wraps the last column."""
    from rich.cells import cell_len

    lines = [[one_line(cell(value)) for value in row] for row in rows]
    if not lines:
        echo(empty, err=True)
        return
    lines.insert(0, [header.upper() for header in headers])
    widths = [max(cell_len(line[column]) for line in lines) + 2 for column in range(len(headers) - 1)]
    for *leading, last in lines:
        padded = (text + " " * (width - cell_len(text)) for text, width in zip(leading, widths, strict=True))
        echo(_wrapped("".join(padded), last, sum(widths)).rstrip())


def _wrapped(start: str, last: str, indent: int) -> str:
    columns = shutil.get_terminal_size().columns
    if not sys.stdout.isatty() or indent + len(last) <= columns:
        return start + last
    if columns - indent < _NARROWEST_COLUMN:
        margin = " " * 4
        below = textwrap.fill(last, columns, initial_indent=margin, subsequent_indent=margin)
        return f"{start.rstrip()}\n{below}"
    return start + ("\n" + " " * indent).join(textwrap.wrap(last, columns - indent))
