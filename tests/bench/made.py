"""Large stores of made memories, each with three tenants a factor of ten apart."""

from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue

from tests.bench.service import Service
from tests.bench.texts import Texts, observations
from tests.bench.timing import together

_BATCH = 2_000
_BATCHES_AT_ONCE = 3


@dataclass(frozen=True)
class MadeStore:
    service: Service
    secrets: dict[int, str]

    @property
    def sizes(self):
        """Smallest first."""
        return sorted(self.secrets)

    def admin(self, size):
        return self.service.client(self.secrets[size])


def store_sizes(bench):
    return bench.size(sorted({100_000, bench.largest}), quick=[10_000])


def prepare_store(bench, largest):
    bench.load(f"made-{largest}", partial(_fill, bench, largest))


def made_store(bench, largest):
    @contextmanager
    def opened():
        folder, secrets = bench.load_to_use(f"made-{largest}", partial(_fill, bench, largest))
        with _service(folder) as service:
            yield MadeStore(service, {int(size): secret for size, secret in secrets.items()})

    return bench.shared(f"made-{largest}", opened)


def _service(folder):
    return Service(folder, stand_in=True, neo4j_heap="2g")


def _fill(bench, largest, folder):
    texts = Texts(bench.texts.headlines, seed="loading")
    secrets = {}
    with _service(folder) as service:
        for size in (largest // 100, largest // 10, largest):
            admin = service.new_tenant()
            seconds = _load(admin, texts.dated(size))
            bench.say(f"loaded {size:,} at {size / seconds:,.0f} a second")
            secrets[size] = admin.secret
    return secrets


def _load(admin, dated):
    waiting = SimpleQueue()
    for start in (*range(0, len(dated), _BATCH), *[None] * _BATCHES_AT_ONCE):
        waiting.put(start)

    def work(client):
        for start in iter(waiting.get, None):
            client.store_all(observations(dated[start : start + _BATCH]))

    return together(partial(work, admin.clone()) for _ in range(_BATCHES_AT_ONCE))
