"""Mem0 on pgvector, in this process, without its LLM."""

from importlib.metadata import version

import psycopg
import spacy
from mem0 import Memory
from worker import DIMENSIONS, Model, serve


class Mem0:
    def __init__(self, model, connection, history):
        if not spacy.util.is_package("en_core_web_sm"):
            raise SystemExit("Mem0 needs the spaCy model en_core_web_sm, or it ranks without keywords.")
        self._connection = connection
        store = {"connection_string": connection, "embedding_model_dims": DIMENSIONS}
        self._memory = Memory.from_config(
            {"vector_store": {"provider": "pgvector", "config": store}, "history_db_path": history}
        )
        embed = Model(model).embed
        self._memory.embedding_model.embed = lambda text, *_, **__: embed(text)
        self._memory.embedding_model.embed_batch = lambda texts, *_, **__: list(map(embed, texts))

    def version(self):
        return version("mem0ai")

    def load(self, scope, texts):
        ids = [self.store(scope, text) for text in texts]
        with psycopg.connect(self._connection, autocommit=True) as database:
            database.execute("VACUUM ANALYZE")
        return ids

    def store(self, scope, text):
        return self._memory.add(text, user_id=scope, infer=False)["results"][0]["id"]

    def search(self, scope, query):
        return [
            hit["id"] for hit in self._memory.search(query, filters={"user_id": scope}, top_k=10)["results"]
        ]

    def close(self):
        self._memory.close()


if __name__ == "__main__":
    serve(Mem0)
