"""What the commands that read tables share: options, and how a bad file is reported."""

from collections.abc import Generator
from contextlib import contextmanager

import click

from ...client.importing.rows import FileError
from ...client.importing.values.dates import ORDERS
from ..files.records import BadRows
from .output import echo, one_line
from .support import list_option, options, time_zone

SHOWN_PROBLEMS = 10


def _delimiter(text: str) -> str:
    text = "\t" if text in ("tab", "\\t") else text
    if len(text) != 1 or text in '"\r\n ':
        raise ValueError("must be one character, such as ';', or the word tab.")
    return text


table_options = options(
    list_option("--ignore", help="Columns to leave out."),
    click.option(
        "--timezone", type=time_zone, metavar="ZONE", help="For times with no zone. Default: the server's."
    ),
    click.option("--date-order", type=click.Choice(ORDERS), help="How to read 01/02/2024."),
    click.option("--encoding", metavar="NAME", help="If it is not UTF-8, UTF-16 or Windows-1252."),
    click.option("--delimiter", type=_delimiter, metavar="CHAR", help="If it is not a comma, ;, | or tab."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--header-line", type=click.IntRange(1), metavar="N", help="The line that names the columns."
    ),
    click.option(
        "--rows", metavar="PATH", help="Where the rows are in a JSON object, such as filings.recent."
    ),
)


@contextmanager
def explained(prefix: str = "") -> Generator[None]:
    """Ends the command with a message if a file cannot be read."""
    try:
        yield
    except BadRows as error:
        for problem in error.problems[:SHOWN_PROBLEMS]:
            echo(one_line(problem, 600), err=True)
        if more := len(error.problems[SHOWN_PROBLEMS:]):
            echo(f"... and {more:,} more.", err=True)
        raise click.ClickException(one_line(f"{prefix}Nothing was stored. Fix the bad rows.")) from None
    except FileError as error:
        raise click.ClickException(one_line(f"{prefix}{error}", 2_000)) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise click.ClickException(one_line(f"{error.filename}: {error.strerror}.")) from None
