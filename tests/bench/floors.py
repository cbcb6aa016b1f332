"""The least that any service on this model and this Neo4j would have to do."""

import random
import time
from itertools import count

import neo4j
import numpy as np
import uvloop

from finagent_memory.store.embedding.embedder import DEFAULT_MODEL, OnnxEmbedder
from finagent_memory.store.search.vectors import dot_products
from tests.bench.service import driver_options

_PAGE = 5_000

_CREATE = "UNWIND $rows AS row CREATE (:Floor {id: row[0], text: row[1], embedding: row[2]})"
_COMMIT = "CREATE (:Floor {id: $id, text: $text, embedding: $vector})"
_FETCH = "UNWIND $ids AS id MATCH (n:Floor {id: id}) USING INDEX n:Floor(id) RETURN collect(n.text)"
_READ_BACK = """MATCH (n:Floor) USING INDEX n:Floor(id) WHERE n.id >= $first AND n.id < $end
    RETURN collect([n.id, n.text, n.embedding])"""


class Floors:
    """Bare nodes, one for each headline, beside the service's own. They go through the service's driver."""

    def __init__(self, service, texts):
        self._texts = texts
        self._model = OnnxEmbedder(DEFAULT_MODEL, service.settings.cache_dir)
        self._vector = self._model.embed_now(texts.memory())
        self._random = random.Random(0)
        self._loop = uvloop.new_event_loop()
        self._database = service.neo4j.database
        self._driver = neo4j.AsyncGraphDatabase.driver(service.neo4j.uri, **driver_options(service.neo4j))
        self._titles = [title for title, _ in texts.headlines]
        self._new_ids = count(len(self._titles))
        self._run("CREATE CONSTRAINT floor_id IF NOT EXISTS FOR (n:Floor) REQUIRE n.id IS UNIQUE")
        self._run(_CREATE, rows=[[at, title, self._vector] for at, title in enumerate(self._titles)])

    def close(self):
        self._loop.run_until_complete(self._driver.close())
        self._loop.close()

    def embed(self):
        self._model.embed_now(self._texts.query())

    def fetch(self):
        self._run(_FETCH, ids=self._random.sample(range(len(self._titles)), 10))

    def commit(self):
        self._commit(self._texts.memory(), self._vector)

    def search(self):
        self.embed()
        self.fetch()

    def store(self):
        text = self._texts.memory()
        self._commit(text, self._model.embed_now(text))

    def scan(self, size):
        """A call that takes the dot products of one int8 vector with so many others."""
        vectors = np.random.default_rng(0).integers(-127, 128, (size, self._model.dimensions), np.int8)
        return lambda: dot_products(vectors, vectors[:1])

    def embedding_rate(self, sample):
        """The headlines that one thread embeds in a second."""
        titles = self._random.sample(self._titles, sample)
        began = time.perf_counter()
        for title in titles:
            self._model.embed_now(title)
        return sample / (time.perf_counter() - began)

    def read_back_rate(self):
        """The nodes, with text and vector, that come out of Neo4j in a second."""
        total, began = len(self._titles), time.perf_counter()
        for first in range(0, total, _PAGE):
            self._run(_READ_BACK, first=first, end=min(first + _PAGE, total))
        return total / (time.perf_counter() - began)

    def _commit(self, text, vector):
        self._run(_COMMIT, id=next(self._new_ids), text=text, vector=vector)

    def _run(self, statement, **parameters):
        async def run():
            async with self._driver.session(database=self._database) as session:
                return await (await session.run(statement, parameters)).values()

        return self._loop.run_until_complete(run())
