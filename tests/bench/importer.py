"""The import command's memory, at the size of the headlines and at ten times that."""

from tests.bench.texts import write_headlines


def run(bench):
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
