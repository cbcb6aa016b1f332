"""The import command: its memory as files grow, and its speed on the SEC's companyfacts."""

import json
import random
from datetime import date, timedelta

import pyarrow
import pyarrow.parquet

from tests.bench.texts import write_headlines

_YEARS = 15
_SUBJECTS = ("Revenues", "Assets", "Liabilities", "Net Income", "Inventory", "Goodwill", "Interest Expense")
_QUALIFIERS = ("Current", "Noncurrent", "Domestic", "Foreign", "Deferred", "Net of Tax", "Other", "Gross")


def run(bench):
    headlines_memory(bench)
    parquet_memory(bench)
    companyfacts_speed(bench)


def headlines_memory(bench):
    rows = bench.size(len(bench.texts.headlines), quick=1_000)
    peaks = []
    with bench.own_service(stand_in=True) as service:
        for count in (rows, 10 * rows):
            file = write_headlines(bench.scratch / f"{count}.csv", bench.texts.dated(count))
            finished, stored = service.import_headlines(file, service.new_tenant())
            assert stored == count
            peaks.append(finished.peak_bytes)
            bench.figure(f"{count:,} rows: import without embedding", count / finished.seconds, "/s")
            bench.figure(f"{count:,} rows: the command's peak memory", finished.peak_bytes / 1e6, "MB")
    bench.figure("peak memory at ten times the rows", peaks[1] / peaks[0], "x", at_most=1.25)


def parquet_memory(bench):
    """A dry run with no server: every row is read, converted and spooled, and none is sent."""
    rows = bench.size(1_000_000, quick=5_000)
    peaks = []
    for count in (rows // 10, rows):
        file = _write_parquet(bench.scratch / f"{count}.parquet", bench.texts.headlines, count)
        finished = bench.own_service().offline("import", file, "--dry-run", "--json")
        assert json.loads(finished.output)["rows"] == count
        peaks.append(finished.peak_bytes)
        name = f"{count:,} Parquet rows, dry run with no server: peak memory"
        bench.figure(name, finished.peak_bytes / 1e6, "MB")
    bench.figure("Parquet: peak memory at ten times the rows", peaks[1] / peaks[0], "x", at_most=1.25)


def companyfacts_speed(bench):
    """Both files are embedded by the real model. Every figure is stored: none repeats the value in force."""
    count = bench.size(30_000, quick=300)
    file = bench.scratch / "CIK0000000042.json"
    file.write_text(json.dumps(_companyfacts(count)))
    admin = bench.service.new_tenant()

    def imported():
        arguments = ("import", file, "--visibility", "tenant", "--json")
        finished = bench.service.command(*arguments, key=admin.secret)
        return json.loads(finished.output)["stored"], finished.seconds

    headlines_per_second = bench.imported[1]
    stored, seconds = imported()
    assert stored == count
    bench.figure(f"companyfacts: import of {count:,} figures", count / seconds, "/s")
    bench.figure("companyfacts / headlines", count / seconds / headlines_per_second, "x", at_least=1)
    stored, seconds = imported()
    bench.figure("companyfacts again: memories added", stored, at_most=0)
    bench.figure("companyfacts again: figures checked", count / seconds, "/s")


def _write_parquet(path, headlines, count):
    """In one row group, as pandas and pyarrow write up to a million rows."""
    columns = {
        "title": [f"{headlines[row % len(headlines)][0]} ({row})" for row in range(count)],
        "date": [date(2008, 1, 2) + timedelta(days=row % 5_000) for row in range(count)],
        "close": [100 + row / 64 for row in range(count)],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    return path


def _companyfacts(count):
    """Made-up quarterly figures for fifteen years. One in ten is restated a year later."""
    chance = random.Random(0)
    concepts = {}
    while count:
        number, figures = len(concepts), []
        for quarter in range(4 * _YEARS):
            start = date(2009, 1, 1) + timedelta(days=91 * quarter)
            for lag in (125, 490)[: 1 + (chance.random() < 0.1)]:
                end, filed = start + timedelta(days=90), start + timedelta(days=lag)
                dates = {"start": str(start), "end": str(end), "filed": str(filed)}
                filing = {"accn": f"0000000042-{filed:%y-%j}000", "form": "10-Q"}
                figures.append({"val": chance.randrange(1, 10**5) * 10**6 + lag * 10**3, **dates, **filing})
        label = f"{_SUBJECTS[number % len(_SUBJECTS)]}, {_QUALIFIERS[number % len(_QUALIFIERS)]}"
        concepts[f"Concept{number}"] = {"label": label, "units": {"USD": figures[:count]}}
        count -= len(figures[:count])
    return {"cik": 42, "entityName": "Acme Inc.", "facts": {"us-gaap": concepts}}
