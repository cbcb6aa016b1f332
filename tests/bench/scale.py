"""100,000 and 1,000,000 memories, and 1,000 agents under a small budget."""

import shutil
import time
from functools import partial
from statistics import median

from finagent_memory.app.datadir import DataDir
from tests.bench.made import made_store, prepare_store, store_sizes
from tests.bench.texts import observations
from tests.bench.timing import Timings, interleave, meanwhile, timed

_MEMORIES_PER_AGENT = 20
_SMALL_BUDGET_MB = 1
_VECTOR_BYTES = 384
_SAVE_SECONDS = 300


def prepare(bench):
    for largest in store_sizes(bench):
        prepare_store(bench, largest)


def run(bench):
    for largest in store_sizes(bench):
        store = made_store(bench, largest)
        floors = bench.floors_on(store.service)
        _projection(bench, store, floors)
        _search(bench, store, floors)
        _batches(bench, store)
    _crowd(bench, made_store(bench, store_sizes(bench)[0]).service)


def _projection(bench, store, floors):
    """The first search after a start builds or loads the projection. Another tenant searches meanwhile."""
    small, middle, size = store.sizes
    service = store.service
    cache = DataDir(service.settings.data_dir).projections

    def warmed_up():
        """A timed search of the largest tenant, and one of the smallest."""
        readers = (store.admin(each).key("scale", "reader") for each in (size, small, middle))
        largest, *others = (partial(timed, partial(_ask, bench, reader)) for reader in readers)
        for search in others:
            search()
        return largest, others[0]

    service.restart()
    shutil.rmtree(cache, ignore_errors=True)
    first_search, bystander = warmed_up()
    read_back = median(floors.read_back_rate() for _ in range(7))
    counted, resident = service.gauge("projection_bytes"), service.resident_bytes

    milliseconds, waits = meanwhile(first_search, bystander, pause=0.1)
    at = f"at {size:,}:"
    bench.figure(f"{at} bare read-back", read_back, "/s")
    bench.figure(
        f"{at} projection loads", 1000 * size / milliseconds, "/s", at_least=min(25_000, read_back / 2)
    )
    bench.figure(f"{at} another's search meanwhile, median", Timings(waits).median, "ms")
    bench.figure(f"{at} another's search meanwhile, slowest", max(waits), "ms", at_most=250)
    counted, resident = service.gauge("projection_bytes") - counted, service.resident_bytes - resident
    bench.figure(f"{at} projection per memory, as counted", counted / size, "B", at_most=1_000)
    bench.figure(f"{at} projection per memory, resident", resident / size, "B", at_most=1_000)

    file_bytes, waits = meanwhile(partial(_saved, cache, size), bystander, pause=0.02)
    bench.figure(f"{at} cache on disk per memory", file_bytes / size, "B")
    bench.figure(f"{at} another's search while it is saved, slowest", max(waits), "ms", at_most=250)
    service.restart()
    cached, waits = meanwhile(*warmed_up(), pause=0.02)
    bench.figure(f"{at} first search, rebuilt from Neo4j", milliseconds, "ms")
    bench.figure(f"{at} first search, from the cache on disk", cached, "ms")
    bench.figure(f"{at} first search, from the cache / rebuilt", cached / milliseconds, "x", at_most=0.1)
    bench.figure(f"{at} another's search while it is loaded, slowest", max(waits), "ms", at_most=250)


def _ask(bench, agent):
    agent.search(bench.texts.query())


def _saved(cache, memories):
    """Wait for the file of a space with this many memories, and give its size."""
    deadline = time.monotonic() + _SAVE_SECONDS
    while time.monotonic() < deadline:
        largest = max((path.stat().st_size for path in cache.glob("*.bin")), default=0)
        if largest > memories * _VECTOR_BYTES:
            return largest
        time.sleep(0.1)
    raise TimeoutError("The projection was not saved.")


def _search(bench, store, floors):
    _, tenth, size = store.sizes
    agents = {each: store.admin(each).key("scale", "reader") for each in (tenth, size)}
    scan = floors.scan(size)

    calls = {each: partial(_ask, bench, agent) for each, agent in agents.items()}
    took = interleave(calls | {"floor": floors.search, "scan": scan}, bench.size(150, quick=30))
    at, floor = f"at {size:,}:", took["floor"].median + took["scan"].median
    bench.figure(f"{at} search floor with a bare scan, median", floor, "ms")
    bench.figure(f"{at} search, median", took[size].median, "ms")
    bench.figure(f"{at} search / floor with a bare scan", took[size].median / floor, "x", at_most=2)
    bench.figure(
        f"{at} search / search at {tenth:,}", took[size].median / took[tenth].median, "x", at_most=10
    )


def _batches(bench, store):
    small, _, size = store.sizes
    length, rounds = bench.size(500, quick=100), bench.size(8, quick=3)

    def writing(admin):
        batches = [observations(bench.texts.dated(length)) for _ in range(rounds + 2)]
        return lambda: admin.store_all(batches.pop())

    took = interleave({each: writing(store.admin(each)) for each in (small, size)}, rounds, warm_up=2, turn=1)
    at = f"at {size:,}:"
    bench.figure(f"{at} batch of {length}, median", took[size].median, "ms")
    bench.figure(
        f"{at} batch / batch at {small:,}", took[size].median / took[small].median, "x", at_most=1.25
    )


def _crowd(bench, service):
    """Every agent asks one question under the usual budget, and twice more under one that holds a few."""
    count = bench.size(1_000, quick=100)
    admin = service.new_tenant()
    questions = {}
    for number in range(count):
        agent = admin.key("crowd", f"agent-{number}")
        agent.store_all([{"text": bench.texts.memory()} for _ in range(_MEMORIES_PER_AGENT)])
        questions[agent.secret] = bench.texts.query()

    def answers():
        found = (service.client(secret).search(query)["results"] for secret, query in questions.items())
        return [[(hit["memory"]["memory_id"], hit["score"]) for hit in hits] for hits in found]

    expected = answers()
    assert all(expected)
    service.restart(projection_budget_mb=_SMALL_BUDGET_MB)
    changed = sum(one != other for _ in range(2) for one, other in zip(expected, answers(), strict=True))
    at, budget = f"{count:,} agents in {_SMALL_BUDGET_MB} MB:", service.gauge("projection_budget_bytes")
    bench.figure(f"{at} evictions", int(service.gauge("projection_evictions")), at_least=1)
    bench.figure(f"{at} budget in use", 100 * service.gauge("projection_bytes") / budget, "%", at_most=100)
    bench.figure(f"{at} answers that changed", changed, at_most=0)
    service.restart()
