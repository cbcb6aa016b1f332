"""Put results into docs/benchmarks.md, and draw its chart. A later file's parts replace an earlier one's."""

import re
from pathlib import Path

import click
import msgspec

from tests.bench.chart import draw
from tests.bench.report import CaseResult, Report
from tests.bench.service import CHECKOUT

_BLOCK = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=_FILE)
@click.option("--page", type=_FILE, default=CHECKOUT / "docs" / "benchmarks.md", help="Another page to fill.")
def main(files, page):
    parts, cases = {}, []
    for file in files:
        try:
            report = Report.read(file)
        except msgspec.DecodeError as error:
            raise click.ClickException(f"{file} was not written by --json: {error}.") from None
        if report.quick:
            click.echo(f"{file} comes from --quick, --case or --scale. Do not commit its figures.", err=True)
        cases = report.cases or cases
        for figure in report.figures:
            parts[figure.part] = [other for other in report.figures if other.part == figure.part]
    blocks = {part: _table(figures) for part, figures in parts.items()} | {"machine": f"{report.machine}.\n"}
    if cases:
        blocks["limits_cases"] = _table_of_cases(cases)
    page.write_text(
        _BLOCK.sub(
            lambda found: found[1] + blocks[found[2]] + found[3] if found[2] in blocks else found[0],
            page.read_text(),
        )
    )
    if {"peers", "accuracy"} <= parts.keys():
        page.with_suffix(".svg").write_text(draw(parts["peers"] + parts["accuracy"]))
    else:
        click.echo("The chart is left as it was: it needs the parts peers and accuracy.", err=True)


def _table(figures):
    rows = (
        (figure.name, figure.amount, figure.goal, figure.verdict.replace("missed", "**missed**"))
        for figure in figures
    )
    lines = [
        "| Figure | Measured | Goal | |",
        "|---|--:|---|---|",
        *(f"| {' | '.join(row)} |" for row in rows),
    ]
    return "\n".join(lines) + "\n"


def _table_of_cases(cases):
    rows = [
        ("Case", *CaseResult.HEADINGS),
        ("---", *["--:"] * len(CaseResult.HEADINGS)),
        *((case.name + (" **failed**" if case.failure else ""), *case.cells) for case in cases),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    main(prog_name="python -m tests.bench.publish")
