"""Every operation's largest input, with the service held to 1 GB while another tenant searches."""

import resource
from contextlib import closing, contextmanager, suppress

import psutil

from tests.bench.limits import afterwards
from tests.bench.limits.cases import CASES
from tests.bench.limits.monitor import CAP_BYTES, Monitor
from tests.bench.limits.runner import Runner
from tests.bench.report import CaseResult

# Below this, a request's fixed cost and the machine's noise outweigh the cost of its input.
_LONG_ENOUGH_TO_COMPARE_MS = 250


def run(bench):
    cases = [case for case in CASES if not bench.cases or any(part in case.name for part in bench.cases)]
    if not cases:
        raise ValueError("No case has that in its name:\n" + "\n".join(case.name for case in CASES))
    if bench.cases or bench.scale < 1:
        bench.report.quick = True
    results = bench.report.cases
    with _announced_cap(), bench.own_service() as service, closing(Monitor(service, bench.texts)) as monitor:
        bench.say(f"a watcher kills the service if it holds more than {CAP_BYTES / 1e9:.0f} GB resident")
        _print_row("", CaseResult.HEADINGS)
        runner = Runner(service, monitor, bench.scale)
        steps = [(case.name, runner.measurer(case)) for case in cases]
        for name, measure in steps + afterwards.steps(bench, service, monitor, runner.tenants):
            results.append(result := CaseResult(name))
            try:
                measure(result)
            except Exception as error:  # the other cases' figures are still worth having
                result.failure = f"{type(error).__name__}: {error}"[:600]
                if isinstance(error, TimeoutError | ConnectionRefusedError):  # it is stuck, or is ending
                    _kill(service.process)
            _print_row(name, result.cells)
            if result.failure:
                bench.say(f"FAILED: {result.failure}")
            if service.process.poll() is not None:
                service.restart()
                monitor.warm_up()
    _summarise(bench, results)


@contextmanager
def _announced_cap():
    """A service started in this block sees its cap, as it would in a container. The monitor enforces it."""
    before = resource.getrlimit(resource.RLIMIT_RSS)
    resource.setrlimit(resource.RLIMIT_RSS, (CAP_BYTES, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_RSS, before)


def _kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()
    process.wait()


def _print_row(name, cells):
    print(f"  {name:<72}" + "".join(f"{cell:>15}" for cell in cells), flush=True)


def _summarise(bench, results):
    def measured(field, among=results):
        return [value for result in among if (value := getattr(result, field)) is not None]

    bench.figure("cases", len(results))
    bench.figure("cases that failed", len(measured("failure")), at_most=0)
    bench.figure("refusals that do not name their limit", measured("names_limit").count(False), at_most=0)
    highest = (
        ("peak memory", "peak_megabytes", "MB", CAP_BYTES // 10**6),
        ("another tenant's slowest search", "slowest_search", "ms", 250),
        ("slowest refusal", "refusal_milliseconds", "ms", 1_000),
    )
    for name, field, unit, goal in highest:
        if values := measured(field):
            bench.figure(name, max(values), unit, at_most=goal)
    long = [result for result in results if (result.milliseconds or 0) >= _LONG_ENOUGH_TO_COMPARE_MS]
    if shares := measured("tenth_percent", long):
        bench.figure("time of a tenth / of the whole, lowest", min(shares), "%", at_least=5)
