"""Graphiti on Neo4j, in this process, without its LLM. A text is the fact of an edge between two entities."""

import asyncio
import random
from datetime import UTC, datetime
from importlib.metadata import version

from graphiti_core import Graphiti
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder import EmbedderClient
from graphiti_core.nodes import EntityNode
from graphiti_core.utils.bulk_utils import add_nodes_and_edges_bulk
from worker import Model, serve

_ENTITIES = 200
_BATCH = 500


class Embedder(EmbedderClient):
    def __init__(self, folder):
        self._model = Model(folder)

    async def create(self, input_data):
        return self._model.embed(input_data if isinstance(input_data, str) else input_data[0])


class Graph:
    def __init__(self, model, uri, user, password):
        self._loop = asyncio.Runner()
        self._embedder = Embedder(model)
        self._graphiti = Graphiti(uri, user, password, embedder=self._embedder)
        self._random = random.Random(0)
        self._loop.run(self._graphiti.build_indices_and_constraints())

    def version(self):
        return version("graphiti-core")

    def load(self, scope, texts):
        entities = [
            EntityNode(uuid=f"{scope}-{number}", name=f"entity {number}", group_id=scope)
            for number in range(_ENTITIES)
        ]
        self._save_all(entities, [])
        ids = []
        for start in range(0, len(texts), _BATCH):
            edges = [self._edge(scope, text) for text in texts[start : start + _BATCH]]
            self._save_all([], edges)
            ids += (edge.uuid for edge in edges)
        return ids

    def store(self, scope, text):
        async def save(edge):
            await edge.generate_embedding(self._embedder)
            await edge.save(self._graphiti.driver)
            return edge.uuid

        return self._loop.run(save(self._edge(scope, text)))

    def search(self, scope, query):
        found = self._loop.run(self._graphiti.search(query, group_ids=[scope], num_results=10))
        return [edge.uuid for edge in found]

    def close(self):
        self._loop.run(self._graphiti.close())

    def _save_all(self, entities, edges):
        self._loop.run(
            add_nodes_and_edges_bulk(self._graphiti.driver, [], [], entities, edges, self._embedder)
        )

    def _edge(self, scope, text):
        source, target = self._random.sample(range(_ENTITIES), 2)
        return EntityEdge(
            group_id=scope,
            source_node_uuid=f"{scope}-{source}",
            target_node_uuid=f"{scope}-{target}",
            name="MENTIONS",
            fact=text,
            created_at=datetime.now(UTC),
        )


if __name__ == "__main__":
    serve(Graph)
