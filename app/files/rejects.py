"""The rows that an import left out, as a file that can be fixed and imported."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...client.importing.conversion import Conversion
from ...client.importing.mapping import REJECT_COLUMNS
from ...client.importing.spool import Spool
from ...client.importing.values.cells import as_json
from ...client.importing.values.formulas import guard
from .export import replacing


def write_rejects(path: Path, conversion: Conversion, spool: Spool) -> None:
    if not conversion.layout.tabular:
        with replacing(path, "utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in _rejected(conversion, spool))
        return
    with replacing(path, "utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(map(guard, (*REJECT_COLUMNS, *conversion.layout.columns)))
        for row in _rejected(conversion, spool):
            writer.writerow(guard(cell) if isinstance(cell, str) else cell for cell in row.values())


def _rejected(conversion: Conversion, spool: Spool) -> Iterator[dict[str, Any]]:
    rows = enumerate(conversion.table.rows(), 1)
    for number, line, problem in spool.problems():
        cells = next((row.cells for position, row in rows if position == number), None) or {}
        why = dict(zip(REJECT_COLUMNS, (f"{conversion.layout.position} {line}", problem), strict=True))
        yield why | {name: as_json(cell) for name, cell in cells.items() if name not in why}
